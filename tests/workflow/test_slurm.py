"""The exact command, through the real plugin, against stand-ins for Slurm's programs."""

import json
import os
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are scripts")

# A first attempt really runs, before sbatch returns. A retry is only recorded, as timed out.
SBATCH = """
import argparse, json, os, pathlib, subprocess

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--parsable", action="store_true")
for flag in "-A -p -t -D --job-name --output --export --comment --mem --ntasks --wrap".split():
    parser.add_argument(flag)
for flag in ("--cpus-per-task", "--gpus"):
    parser.add_argument(flag)
asked, number = vars(parser.parse_args()), os.getpid()
state = "TIMEOUT"
if "--attempt 1 " in asked["wrap"]:
    with open(asked["output"].replace("%j", str(number)), "w") as log:
        env = os.environ | {"SLURM_JOB_ID": str(number)}
        streams = {"stdout": log, "stderr": log}
        job = subprocess.run(asked["wrap"], shell=True, cwd=asked["D"], env=env, **streams)
    state = "FAILED" if job.returncode else "COMPLETED"
with pathlib.Path(__file__).with_name("jobs").open("a") as jobs:
    print(json.dumps({"id": number, "state": state, **asked}), file=jobs)
print(number)
"""
SQUEUE = """
import json, pathlib

for job in map(json.loads, pathlib.Path(__file__).with_name("jobs").read_text().splitlines()):
    print(job["id"], job["state"], sep="|")
"""
STAND_INS = {
    "sbatch": f"#!{sys.executable}{SBATCH}",
    "squeue": f"#!{sys.executable}{SQUEUE}",
    "srun": '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nexec "$@"',
    "scontrol": "#!/bin/sh\necho 'MinJobAge = 300 sec'",
    "sinfo": "#!/bin/sh\necho 'PARTITION everyday*'",
    "sacctmgr": "#!/bin/sh\necho lab",
    "sacct": "#!/bin/sh\nexit 1",
    "scancel": "#!/bin/sh",
}
COMMAND = ["snakemake", "--cores", "8", "--profile", "slurm"]


@pytest.fixture
def submitted(checkout, tmp_path):
    """Takes the jobs that were submitted since it was last called."""
    (folder := tmp_path / "bin").mkdir()
    for name, script in STAND_INS.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    checkout.env["PATH"] = f"{folder}{os.pathsep}{checkout.env['PATH']}"
    checkout.edit("slurm/config.yaml", "status-checks: 60", "status-checks: 1")
    with (checkout.root / "slurm/config.yaml").open("a") as profile:
        profile.write("seconds-between-status-checks: 1\n")

    def take():
        jobs = [json.loads(line) for line in (folder / "jobs").read_text().splitlines()]
        (folder / "jobs").write_text("")
        keys = ("A", "p", "gpus", "cpus_per_task", "mem", "t", "state")
        return [(job["comment"].split("_")[1], *(job[key] for key in keys)) for job in jobs]

    return take


def test_from_a_fresh_clone_to_a_table(checkout, submitted, tiny, official, site, tmp_path):
    cluster = {"account": "lab", "partition": "cpu", "gpu_partition": "gpu", "gpu_type": "a100"}
    tiny |= {
        "store": str(tmp_path / "scratch"),
        "threads": 4,
        "cluster": {**cluster, "most_hours": 12},
        "datasets": {"sim": official("gtea")},
        "variants": {"supervised": {"method": "supervised"}},
    }
    checkout.configure(tiny)
    output = checkout.run(*COMMAND, status=1)
    assert output.index("GB are free") < output.index("localrule download")
    assert "CUDA does not work with torch" in output
    assert submitted() == [
        ("prepare", "lab", "cpu", None, "1", "8000", "60", "COMPLETED"),
        ("train", "lab", "gpu", "a100:1", "4", "16000", "240", "FAILED"),
        ("train", "lab", "gpu", "a100:1", "4", "32000", "480", "TIMEOUT"),
        ("train", "lab", "gpu", "a100:1", "4", "48000", "720", "TIMEOUT"),
    ]
    assert not list(tmp_path.glob("scratch/runs/*/"))

    checkout.configure(tiny | {"cluster": {"gpus": False}, "threads": 1})
    checkout.run(*COMMAND)
    assert submitted() == [("train", None, "everyday", None, "1", "16000", "240", "COMPLETED")]
    assert len(site.asked) == 1
    assert (checkout.root / "results/tiny/tables/smc-nca-V.tex").exists()
    assert [folder.name for folder in (checkout.root / "results").iterdir()] == ["tiny"]

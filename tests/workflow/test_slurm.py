"""The exact command, through the real plugin, against stand-ins for Slurm's programs."""

import asyncio
import json
import os
import re
import sys
from logging import getLogger
from pathlib import Path
from types import SimpleNamespace as Stub

import pytest

import boutline
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from workflow_scripts.engine import slurm_plugin
from workflow_scripts.engine.plan import Plan

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are scripts")

# A job really runs, before sbatch returns, unless the file `fates` has a state to give it instead.
SBATCH = """
import argparse, fcntl, json, os, pathlib, subprocess

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--parsable", action="store_true")
for flag in "-A -p -t -D --job-name --output --export --comment --mem --ntasks --wrap".split():
    parser.add_argument(flag)
for flag in ("--cpus-per-task", "--gpus"):
    parser.add_argument(flag)
asked, number = vars(parser.parse_args()), os.getpid()
fates = pathlib.Path(__file__).with_name("fates")
with fates.open() as lock:  # The plugin submits several jobs at once.
    fcntl.flock(lock, fcntl.LOCK_EX)
    state, *later = *fates.read_text().split(), "RUN"
    fates.write_text(" ".join(later))
if state == "RUN":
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
    if job["state"] != "VANISHED":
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
    (folder / "fates").touch()
    checkout.env["PATH"] = f"{folder}{os.pathsep}{checkout.env['PATH']}"
    checkout.edit("slurm/config.yaml", "status-checks: 60", "status-checks: 1")
    with (checkout.root / "slurm/config.yaml").open("a") as profile:
        profile.write("seconds-between-status-checks: 1\n")

    def take():
        jobs = [json.loads(line) for line in (folder / "jobs").read_text().splitlines()]
        (folder / "jobs").write_text("")
        keys = ("A", "p", "gpus", "cpus_per_task", "mem", "t", "state")
        return [
            (re.match("rule_(.*?)(_wildcards|$)", job["comment"])[1], *(job[key] for key in keys))
            for job in jobs
        ]

    return take


def test_from_a_fresh_clone_to_a_table(checkout, submitted, tiny, official, site, tmp_path):
    cluster = {
        "account": "lab",
        "partition": "cpu",
        "gpu_partition": "gpu",
        "gpu_type": "a100-80gb",
    }
    tiny |= {
        "store": str(tmp_path / "scratch"),
        "threads": 4,
        "cluster": cluster,
        "datasets": {"sim": official("gtea")},
        "only": ["table-smc-nca-V", "table-methods"],
        "variants": {"supervised": {"method": "supervised"}, "forest": {"method": "forest"}},
    }
    checkout.configure(tiny)
    output = checkout.run(*COMMAND, "--retries", "0", status=1)
    assert output.index("GB are free") < output.index("localrule download")
    assert "CUDA does not work with torch" in output and "gpus: false" in output
    assert sorted(submitted()) == [
        ("doctor", "lab", "gpu", "a100-80gb:1", "1", "4000", "12", "FAILED"),
        ("prepare", "lab", "cpu", None, "1", "8000", "60", "COMPLETED"),
        ("train_on_cpu", "lab", "cpu", None, "4", "16000", "240", "COMPLETED"),
    ]
    assert [folder.name for folder in tmp_path.glob("scratch/runs/sim/split1/*")] == ["forest"]

    checkout.configure(tiny | {"cluster": {"gpus": False}, "threads": 1})
    checkout.run(*COMMAND)
    assert submitted() == [
        ("doctor", None, "everyday", None, "1", "4000", "12", "COMPLETED"),
        ("train", None, "everyday", None, "1", "16000", "240", "COMPLETED"),
    ]
    assert len(site.asked) == 1
    assert (checkout.root / "results/tiny/tables/smc-nca-V.tex").exists()
    assert [folder.name for folder in (checkout.root / "results").iterdir()] == ["tiny"]


def test_a_lost_job_is_submitted_again_with_more(checkout, submitted, tiny, tmp_path):
    cluster = {"gpu_type": "a100", "most_hours": 12, "patience_minutes": 0}
    tiny |= {"cluster": cluster, "variants": {"supervised": {"method": "supervised"}}}
    checkout.configure(tiny)
    checkout.run("snakemake", "--cores", "1", "data")
    store = checkout.root / "results"
    (checkup := Path(Plan(tiny | {"store": str(store)}).checkup)).parent.mkdir()
    checkup.touch()

    (tmp_path / "bin/fates").write_text("PREEMPTED VANISHED RUN")
    output = checkout.run(*COMMAND, status=1)
    assert output.count("was preempted or has vanished") == 2
    assert "CUDA does not work with torch" in output  # It does not train on the CPU instead.
    assert submitted() == [
        ("train", None, "everyday", "a100:1", "1", "16000", "240", "PREEMPTED"),
        ("train", None, "everyday", "a100:1", "1", "32000", "480", "VANISHED"),
        ("train", None, "everyday", "a100:1", "1", "48000", "720", "FAILED"),
    ]


def test_a_job_that_comes_back_or_a_silent_slurm_fails_nothing(monkeypatch):
    answers = [{"1": "PREEMPTED"}, {"1": "PENDING"}, {}, None, {"1": "RUNNING"}, {}, {}]
    states, minutes = [], iter(range(1, 99))

    async def query(command, logger):
        return answers.pop(0), 0

    async def check(executor, jobs):
        states.append(((await plugin.query_job_status("", getLogger()))[0] or {}).get("1"))
        yield jobs[0]

    async def poll():
        while answers:
            async for _ in plugin.Executor.check_active_jobs(executor, [Stub(external_jobid="1")]):
                pass

    executor = Stub(workflow=Stub(executor_settings=Stub(init_seconds_before_status_checks=7)))
    plugin = Stub(query_job_status=query, Executor=Stub(check_active_jobs=check))
    monkeypatch.setattr(slurm_plugin, "time", Stub(monotonic=lambda: 60 * next(minutes)))
    slurm_plugin.fail_lost_jobs(plugin, 30)
    asyncio.run(poll())
    assert states == ["PREEMPTED", "PENDING", None, None, "RUNNING", None, "FAILED"]
    assert executor.next_seconds_between_status_checks == 7


def test_a_study_is_labelled_in_shards_as_predict_would(checkout, submitted, tiny, tmp_path):
    data, model, whole = (tmp_path / name for name in ("data", "model", "whole"))
    write_mstcn(data, simulate([120] * 6, width=6, classes=3), class_names(3))
    boutline.train(data, model, method="forest", labelled=2, estimate=False)
    boutline.predict(model, data, whole, fps=10)
    study = {"dataset": str(data), "model": str(model), "output": "labels", "shards": 2, "fps": 10}
    checkout.configure(tiny | {"study": study})

    (tmp_path / "bin/fates").write_text("RUN TIMEOUT")
    checkout.run("snakemake", "label-study", *COMMAND[1:], "--retries", "0", status=1)
    assert sorted(job[-1] for job in submitted()) == ["COMPLETED", "TIMEOUT"]
    checkout.run("snakemake", "label-study", *COMMAND[1:])
    assert [(job[0], job[3]) for job in submitted()] == [
        ("predict_shard", None),
        ("label-study", None),
    ]
    assert "sim005" in (checkout.root / "labels.html").read_text(encoding="utf-8")
    for path in whole.rglob("[!.]*.*"):
        assert (
            checkout.root / "labels" / path.relative_to(whole)
        ).read_bytes() == path.read_bytes()

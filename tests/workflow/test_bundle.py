import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from boutline.core.errors import InputError
from boutline.core.files import read_json
from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from workflow_scripts.engine.bundle import run_bundle
from workflow_scripts.engine.plan import Plan
from workflow_scripts.engine.planner import Cell
from workflow_scripts.engine.runs import PROVENANCE

ROOT = Path(__file__).parents[2]

# A job that checkpoints after every epoch, and stalls in the third stage of its second run.
STALLING = f"""
import runpy, sys, time
sys.path[:0] = [{str(ROOT)!r}, {str(ROOT / "src")!r}]
from boutline.nn import trainer as training

training.CHECKPOINT_SECONDS, training.CHECKPOINT_SHARE = 0, float("inf")
epoch = training.Trainer.epoch

def stalling(trainer, stage, done, optimiser):
    if "selection2" in str(trainer.checkpoint) and (stage.name, done) == ("classify 2", 1):
        open("stalled", "w").close()
        time.sleep(300)
    return epoch(trainer, stage, done, optimiser)

training.Trainer.epoch = stalling
runpy.run_module("workflow_scripts", run_name="__main__")
"""


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".npz")
    files = (file for file in files if file.name != PROVENANCE)
    return {file.relative_to(folder): file.read_bytes() for file in files}


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_job_resumes_to_the_same_result(tiny, build):
    tiny |= {"selections": 2, "variants": {"smc-nca": {"method": "smc-nca"}}}
    unbroken = contents(build(tiny | {"store": "unbroken"}).config.store / "runs")

    plan = Plan(tiny)
    plan.save()
    *earlier, (name, fits) = plan.bundles.items()
    run_bundle([run for _, runs in earlier for run in runs], plan.config)
    with subprocess.Popen([sys.executable, "-c", STALLING, plan.file, "bundle", name]) as job:
        while job.poll() is None and not Path("stalled").exists():
            time.sleep(0.05)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    assert [run.finished() for run in fits] == [True, False]
    assert not list(Path("results/runs").rglob(".*"))

    build(tiny)
    first, second = (log.read_text() for log in sorted(Path().glob("results/**/*selection*.log")))
    assert (first.count("Attempt on"), second.count("Attempt on")) == (1, 2)
    assert "Resuming 'classify 2'" in second
    assert contents(Path("results/runs")) == unbroken
    assert not list(Path("results/work/checkpoints").iterdir())
    timed = [read_json(run.folder / PROVENANCE)["seconds"] is not None for run in fits]
    assert timed == [True, False]


def test_a_failure_costs_only_the_runs_that_need_it(tiny, build, capsys):
    tiny["settings"]["pretrain"] |= {"rate": 1e30, "epochs": 3}
    with pytest.raises(InputError, match="2 of 4 runs failed"):
        build(tiny)
    log = capsys.readouterr().err
    assert "Lower that stage's learning rate" in log
    assert "Skipped results/runs/sim/split1/smc-nca/" in log.replace("\\", "/")
    assert [run.bundle for run in Plan(tiny).runs if run.finished()] == [
        "sim",
        "sim/split1/supervised",
    ]


def test_runs_side_by_side_wait_for_their_needs_and_give_the_same(tiny, build, monkeypatch):
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, "1")
    together = build(tiny | {"runs_at_once": 2, "store": "together"})
    for one, other in zip(together.scored, build(tiny).scored, strict=True):
        last = (run.result()["history"][-1]["loss"] for run in (one, other))
        assert next(last) == pytest.approx(next(last), rel=1e-3)


def weights(plan):
    files = (run.folder / "model/weights.safetensors" for run in plan.runs if run.rule == "train")
    return [np.concatenate([w.ravel() for _, w in sorted(load_file(f).items())]) for f in files]


@pytest.mark.parametrize("protocol", ["strict", "published"])
def test_a_test_recording_reaches_the_weights_only_under_published(protocol, tiny, build):
    tiny["protocol"] = protocol
    tiny["settings"]["window"] = None
    recordings, plans = simulate([160] * 6, width=6, classes=3), []
    other = simulate([4000], width=6, classes=3, noise=9, seed=1)  # also named sim000
    for name, content in (("a", recordings), ("b", other + recordings[1:])):
        write_mstcn(Path(name), content, class_names(3))
        plans.append(build(tiny | {"datasets": {"sim": {"path": name}}}))
    assert "sim000" in PreparedFolder.open(plans[0].planner.features("sim")[0].folder).split(1).test

    same = [np.array_equal(a, b) for a, b in zip(*map(weights, plans), strict=True)]
    assert same == [protocol == "strict"] * 3
    for a, b in zip(*(plan.scored for plan in plans), strict=True):
        assert a.result()["scores"] != b.result()["scores"]


def test_published_keeps_the_epoch_of_most_merit_and_strict_the_last(tiny, build):
    tiny["variants"] = {"supervised": {"method": "supervised"}}
    tiny["datasets"]["sim"]["options"]["noise"] = 4
    tiny["settings"]["supervised"] = {"epochs": 30, "rate": 0.03}
    results = {}
    for protocol in ("strict", "published"):
        planner = build(tiny | {"protocol": protocol}).planner
        (run,) = planner.runs(Cell("sim", "supervised", 40))
        results[protocol] = run.result()

    history, scores = results["published"]["history"], results["published"]["scores"]
    merits = [row["merit"] for row in history if "merit" in row]
    assert (scores["accuracy"] + scores["edit"]) / 2 == max(merits) > merits[-1]
    history, scores = results["strict"]["history"], results["strict"]["scores"]
    assert not any("merit" in row for row in history)
    assert scores["accuracy"] == history[-1]["accuracy"]

"""Sharing runs as docs/workflow.md describes it, with a folder as the remote."""

import csv
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TABLE = "results/tiny/tables/smc-nca-V.csv"
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.org")


def bundles(output):
    """What snakemake ran or would run, without the keys."""
    return sorted(re.findall(r"wildcards: bundle=(\S+)-\w+", output))


def test_a_colleague_retrains_only_what_they_change(checkout, tiny, tmp_path):
    everything = ["sim", "sim/split1/pretrain-smc", "sim/split1/smc-nca", "sim/split1/supervised"]
    tiny["settings"]["supervised"]["epochs"] = 25  # enough to learn, so that the rate matters
    checkout.configure(tiny)
    checkout.run(*GIT, "init")
    shutil.copytree(ROOT / "results/curves", checkout.root / "results/curves")
    shutil.copy(ROOT / "results/metrics.json", checkout.root / "results")
    checkout.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    assert bundles(checkout.run("snakemake", "--cores", "8")) == everything
    checkout.run("dvc", "commit", "--force")
    checkout.run(*GIT, "add", ".")
    checkout.run(*GIT, "commit", "-m", "Publish")
    checkout.run("dvc", "push")
    published = (checkout.root / TABLE).read_text()
    tracked = checkout.run(*GIT, "ls-files", "results").split()
    assert {name.split("/")[1] for name in tracked} == {"tiny", "metrics.json", "curves"}

    # The colleague keeps everything large on a scratch disk.
    clone, store = checkout.at(tmp_path / "clone"), tmp_path / "scratch"
    checkout.run(*GIT, "clone", ".", clone.root)
    clone.configure(tiny := tiny | {"store": str(store)})
    for name in ("features", "runs"):
        (store / name).mkdir(parents=True)
        (clone.root / "results" / name).symlink_to(store / name)
    clone.run("dvc", "cache", "dir", "--local", store / "dvc-cache")

    (one,) = checkout.root.glob("results/runs/sim/split1/smc-nca/*")
    clone.run("dvc", "pull", one.relative_to(checkout.root))
    assert [file.parents[1].name for file in store.rglob("*.safetensors")] == [one.name]

    clone.run("dvc", "pull")
    rng = random.Random(0)
    for path in [*clone.root.rglob("*"), *store.rglob("*")]:
        os.utime(path, (rng.randrange(10**9, 17 * 10**8),) * 2)
    assert bundles(clone.run("snakemake", "--cores", "8")) == []
    assert (clone.root / TABLE).read_text() == published

    tiny["settings"]["supervised"]["rate"] = 0.0001
    clone.configure(tiny)
    assert bundles(clone.run("snakemake", "--cores", "8")) == ["sim/split1/supervised"]
    assert (clone.root / TABLE).read_text() != published

    clone.edit("workflow_scripts/papers/smc_nca/__init__.py", "on the same labels", "side by side")
    for module in (*clone.root.glob("src/**/*.py"), *clone.root.glob("workflow_scripts/**/*.py")):
        module.write_text(module.read_text(encoding="utf-8") + "\nUNUSED = 1\n", encoding="utf-8")
    output = clone.run("snakemake", "--dry-run")
    assert bundles(output) == []
    assert "rule table:" in output

    clone.edit(
        "src/boutline/segmentation/methods/smc_nca/__init__.py",
        "\nSMC_REVISION = ",
        "\nSMC_REVISION = 1 + ",
    )
    assert bundles(clone.run("snakemake", "--dry-run")) == everything[1:3]


def test_an_experiment_is_compared_as_dvc_users_do(checkout, tmp_path):
    checkout.edit("params.yaml", "config: configs/open.yaml", "config: config.yaml")
    checkout.env |= {f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")}
    checkout.env |= {f"GIT_{who}_EMAIL": "test@example.org" for who in ("AUTHOR", "COMMITTER")}
    checkout.run(*GIT, "init")
    assert "sim/split1/supervised" not in bundles(checkout.run("dvc", "repro"))
    assert "up to date" in checkout.run("dvc", "status")
    checkout.run(*GIT, "add", ".")
    checkout.run(*GIT, "commit", "-m", "Baseline")
    (fit,) = checkout.root.glob("results/runs/sim/split1/smc-nca/*/result.json")
    scores = json.loads(fit.read_text())["scores"]

    clone = checkout.at(tmp_path / "clone")
    checkout.run(*GIT, "clone", ".", clone.root)
    header, row = (line.split() for line in clone.run("dvc", "metrics", "show").splitlines()[:2])
    assert float(row[header.index("accuracy")]) == pytest.approx(scores["accuracy"], abs=0.01)
    assert "f1_50" in header

    changes = "-S", "settings.nca.weight=3", "-S", "+settings.classify.epochs=20"
    ran = checkout.run("dvc", "exp", "run", "--name", "heavy", *changes)
    assert bundles(ran) == ["sim/split1/smc-nca"]  # The pre-training reads neither.
    assert "up to date" in checkout.run("dvc", "status")
    assert "settings.nca.weight" in checkout.run("dvc", "params", "diff")
    assert "accuracy" in checkout.run("dvc", "metrics", "diff")
    shown = list(csv.DictReader(checkout.run("dvc", "exp", "show", "--csv").splitlines()))
    baseline, heavy = shown[1:3]
    assert (heavy["Experiment"], heavy["settings.nca.weight"]) == ("heavy", "3")
    assert heavy["accuracy"] != baseline["accuracy"]

    plots = json.loads(checkout.run("dvc", "plots", "diff", "--json"))["data"]
    terms = ["labels", "loss", "nca", "negatives-aa", "negatives-ap", "negatives-pp", "positives"]
    assert sorted(plots) == [f"results/curves/{term}.csv" for term in terms]
    assert all(sorted(plot["revisions"]) == ["HEAD", "workspace"] for (plot,) in plots.values())

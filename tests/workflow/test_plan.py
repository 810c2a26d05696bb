from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

from boutline.core.errors import InputError
from workflow_scripts.__main__ import product
from workflow_scripts.engine import budget
from workflow_scripts.engine.plan import Plan

ROOT = Path(__file__).parents[2]


def changed(before, after):
    return [run.bundle for run in Plan(after).runs if run not in Plan(before).runs]


@pytest.mark.parametrize(
    ("setting", "bundles"),
    [
        ({"supervised.rate": 0.5}, ["supervised"]),
        ({"classify.rate": 0.5}, ["smc-nca"]),
        ({"pretrain.rate": 0.5}, ["pretrain-smc", "smc-nca"]),
        ({"icc.temperature": 0.5}, []),
        ({"device": "cuda"}, []),
        ({"smc.scale": 1, "standardise": True, "decode": False}, []),
        ({"decode": True}, ["supervised", "smc-nca"]),
        ({"backbone": "ms-tcn"}, ["supervised", "pretrain-smc", "smc-nca"]),
    ],
)
def test_a_setting_reruns_what_reads_it(tiny, setting, bundles):
    after = tiny | {"settings": tiny["settings"] | setting}
    assert changed(tiny, after) == [f"sim/split1/{name}" for name in bundles]


def test_where_and_how_jobs_run_is_in_no_key(tiny):
    after = tiny | {"threads": 8, "runs_at_once": 2, "cluster": {"gpus": False}, "store": "other"}
    assert [run.key for run in Plan(after).runs] == [run.key for run in Plan(tiny).runs]
    assert Path(Plan(after).contents).name == Path(Plan(tiny).contents).name


EVERY_RUN = ["supervised", "pretrain-smc", "smc-nca"]


@pytest.mark.parametrize(
    ("place", "bundles"),
    [
        ("boutline.segmentation.methods.supervised.METHOD", ["supervised"]),
        ("boutline.segmentation.methods.smc_nca.METHOD", ["smc-nca"]),
        ("boutline.segmentation.methods.smc_nca.SMC", ["pretrain-smc", "smc-nca"]),
        ("boutline.data.subsets.REVISION", ["supervised", "smc-nca"]),
        ("boutline.metrics.segments.REVISION", EVERY_RUN),
        ("boutline.nn.backbones.REVISIONS", EVERY_RUN),
        ("workflow_scripts.datasets.simulated.REVISION", ["sim", *EVERY_RUN]),
        ("boutline.segmentation.decoding.REVISION", []),
        ("boutline.data.pose.features.REVISION", []),
    ],
)
def test_a_raised_revision_reruns_what_rests_on_it(tiny, monkeypatch, place, bundles):
    before, old = Plan(tiny).runs, resolve_name(place)
    raised = 2 if isinstance(old, int) else {"c2f-tcn": 99} if isinstance(old, dict) else None
    monkeypatch.setattr(place, raised or replace(old, revision=99))
    after = Plan(tiny).runs
    assert [run.bundle.split("/")[-1] for run in after if run not in before] == bundles
    assert [run.setup for run in after] == [run.setup for run in before]


def test_a_setting_that_its_variant_does_not_read_is_named(tiny, capsys):
    tiny["variants"]["supervised"]["settings"] = {"nca.weight": 0}
    Plan(tiny)
    assert capsys.readouterr().err == "The variant 'supervised' does not read: nca.weight.\n"


def test_a_job_refuses_to_run_what_was_not_planned(tiny):
    name = next(iter(Plan(tiny | {"seed": 1}).bundles.keys() - Plan(tiny).bundles.keys()))
    with pytest.raises(InputError, match="changed since snakemake started"):
        Plan(tiny).to_run(name)
    with pytest.raises(InputError, match="changed since snakemake started"):
        product(Plan(tiny), "table-smc-nca-V")


def test_a_job_per_dataset_holds_the_same_runs(tiny):
    plan = Plan(tiny | {"job_per_dataset": True})
    assert [len(runs) for runs in plan.bundles.values()] == [1, 3]
    assert plan.runs == Plan(tiny).runs


def test_the_papers_plan_is_the_same_in_a_job_and_takes_hundreds_of_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BOUTLINE_DATA", raising=False)
    plan = Plan(yaml.safe_load((ROOT / "config.yaml").read_text(encoding="utf-8")))
    plan.save()
    in_job = Plan.load(plan.file)
    assert (in_job.file, in_job.bundles) == (plan.file, plan.bundles)
    assert len(plan.bundles) < 1000 < len(plan.runs)
    assert [run.bundle for run in plan.runs if run.rule == "download"] == ["official", "rats"]


def test_the_budget_counts_runs_and_gives_hours_only_from_the_ledger(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gtea = {"source": "official", "options": {"part": "gtea"}, "preset": "gtea"}
    plan = Plan(tiny | {"datasets": {"sim": gtea}, "selections": 2})
    text = budget.describe(plan.runs, plan.config, plan.ledger)
    assert "Runs to train: 5." in text and "hours" not in text
    assert "about 64.3 GB more" in text  # the archive beside what it holds

    row = {"dataset": "sim", "variant": "smc-nca", "protocol": "strict", "fraction": 40}
    plan.ledger.rows = {"a": row | {"seconds": 1000}, "b": row | {"seconds": 2600}, "c": row}
    assert "1.00 hours for 2 of those runs" in budget.describe(plan.runs, plan.config, plan.ledger)

import ast
from pathlib import Path

import pytest
import yaml

from boutline.errors import InputError
from workflow_scripts import budget
from workflow_scripts.__main__ import product
from workflow_scripts.hashing import _parse, canonical, digest
from workflow_scripts.plan import Plan

ROOT = Path(__file__).parents[2]
SAMPLE = Path(__file__).with_name("sample.txt")


def changed(before, after):
    return [run.bundle for run in Plan(after).runs if run not in Plan(before).runs]


def test_the_hash_of_code_is_the_same_on_every_python():
    assert _parse(SAMPLE.read_text(encoding="utf-8"))[0] == "d33172a7c9"


def test_only_what_runs_counts_as_code():
    def code(text):
        return digest(canonical(ast.parse(text)))

    plain = code("def f(x):\n    return x + 1")
    assert code('def f(x,):\n  """Says."""\n  return (x+1)  # and more') == plain
    assert plain not in {code(f"def f(x):\n    return x + {y}") for y in (1.0, True, 2, "'1'")}


@pytest.mark.parametrize(
    ("setting", "bundles"),
    [
        ({"supervised.rate": 0.5}, ["supervised"]),
        ({"classify.rate": 0.5}, ["smc-nca"]),
        ({"pretrain.rate": 0.5}, ["pretrain-smc", "smc-nca"]),
        ({"icc.temperature": 0.5}, []),
        ({"device": "cuda"}, []),
    ],
)
def test_a_setting_reruns_what_reads_it(tiny, setting, bundles):
    after = tiny | {"settings": tiny["settings"] | setting}
    assert changed(tiny, after) == [f"sim/split1/{name}" for name in bundles]


def test_where_and_how_jobs_run_is_in_no_hash(tiny):
    after = tiny | {"threads": 8, "runs_at_once": 2, "cluster": {"gpus": False}, "store": "other"}
    assert [run.id for run in Plan(after).runs] == [run.id for run in Plan(tiny).runs]
    assert Plan(after).made_from("table-smc-nca-V") == Plan(tiny).made_from("table-smc-nca-V")


def test_a_table_that_was_replaced_is_made_again(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan, target = Plan(tiny), "table-smc-nca-V"
    file = plan.files(target)[0]
    file.parent.mkdir(parents=True)
    file.write_text("ours")
    plan.write_stamp(target)
    plan.reconcile()
    assert plan.stamp(target).exists()
    file.write_text("from another branch")
    plan.reconcile()
    assert not plan.stamp(target).exists()


def test_a_job_refuses_to_run_what_was_not_planned(tiny):
    name = next(iter(Plan(tiny | {"code_hash": "before an edit"}).bundles))
    with pytest.raises(InputError, match="changed since snakemake started"):
        Plan(tiny).bundle(name)
    with pytest.raises(InputError, match="changed since snakemake started"):
        product(Plan(tiny), "table-smc-nca-V")


def test_a_job_per_dataset_holds_the_same_runs(tiny):
    plan = Plan(tiny | {"job_per_dataset": True})
    assert [len(bundle.runs) for bundle in plan.bundles.values()] == [1, 3]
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


def test_the_budget_counts_the_steps_of_a_preset(tiny):
    gtea = {"source": "official", "options": {"part": "gtea"}, "preset": "gtea"}
    plan = Plan(tiny | {"settings": {"supervised.epochs": 10}, "datasets": {"sim": gtea}})
    counted = {
        run.bundle: budget.steps(run, plan.config) for run in plan.runs if run.rule == "train"
    }
    # 21 videos make 6 batches of four, and 40% of them are 8, in 2 batches.
    assert counted == {
        "sim/split1/supervised": (10 * 2, 10 * 8),
        "sim/split1/pretrain-smc": (100 * 6, 100 * 21),
        "sim/split1/smc-nca": (4 * 400 * 2 + 3 * 30 * 6, 4 * 400 * 8 + 3 * 30 * 21),
    }
    text = budget.describe(plan.runs, plan.config)
    assert "Runs to train: 3, of about 4,400 steps" in text
    assert "about 64 GB more" in text  # the archive beside what it holds

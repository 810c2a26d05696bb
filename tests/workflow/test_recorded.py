"""A score in scores.csv stands in for its run."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from boutline.errors import InputError
from workflow_scripts.__main__ import product, record
from workflow_scripts.plan import Plan
from workflow_scripts.recorded import read_rows

ROOT = Path(__file__).parents[2]
TABLE = "table-smc-nca-V"


def left(config):
    return [run.bundle.rpartition("/")[2] for run in Plan(config).remaining()]


def test_tables_come_from_the_scores_alone(checkout):
    checkout.run("snakemake", "--cores", "2")
    results = checkout.root / "results"
    before = {file: file.read_bytes() for file in (results / "tiny").rglob("*.csv")}
    for name in ("runs", "features", "work", "tiny/tables"):
        shutil.rmtree(results / name)
    assert "bundle=" not in checkout.run("snakemake", "--cores", "2")
    assert {file: file.read_bytes() for file in before} == before


def test_what_is_trained_again(tiny, build):
    product(plan := build(tiny), "scores")
    shutil.rmtree(plan.config.store / "runs")
    assert left(tiny) == []
    assert left(tiny | {"reuse_scores": False}) == ["supervised", "pretrain-smc", "smc-nca"]
    changed = tiny | {"settings": tiny["settings"] | {"classify.rate": 0.5}}
    assert left(changed) == ["pretrain-smc", "smc-nca"]
    variants = tiny["variants"] | {"no-nca": {"method": "supervised"}}
    figure = tiny | {"variants": variants, "only": ["figure-smc-nca-5"]}
    assert left(figure) == ["supervised", "pretrain-smc", "smc-nca"]


def test_half_a_bundle_is_recorded_and_the_rest_follows(tiny, build, capsys):
    record(build(tiny))
    shutil.rmtree(Plan(tiny).config.store / "runs")
    plan = Plan(two := tiny | {"selections": 2})
    record(plan)
    assert "2 of 4 runs" in capsys.readouterr().out
    to_run = [run for bundle in plan.bundles.values() for run in plan.to_run(bundle)]
    assert [run.about["selection"] for run in to_run if "variant" in run.about] == [2, 2]

    product(plan := build(two), TABLE)
    record(plan)
    record(Plan(tiny))  # a narrower config loses no row
    assert len(read_rows(*plan.files("scores"))) == 4


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", "a,many,0123456789", "a,1,2,3"])
def test_a_damaged_file_is_named(tmp_path, line):
    (file := tmp_path / "scores.csv").write_text(f"dataset,edit,run\na,1.5,0123456789\n{line}\n")
    with pytest.raises(InputError, match="line 3"):
        read_rows(file)


def test_a_hash_and_a_class_name_stay_text(tmp_path):
    (file := tmp_path / "scores.csv").write_text(
        "split,seed,edit,ignored,run\n1,,2.5,0,0012e45678\n"
    )
    expected = {"split": 1, "edit": 2.5, "ignored": "0", "run": "0012e45678"}
    assert read_rows(file) == {"0012e45678": expected}


def test_fractions_have_their_own_selections_settings_and_variants(tiny):
    variants = tiny["variants"] | {"smc-nca": {"method": "smc-nca", "fractions": [10]}}
    at = {40: {"selections": 1, "settings": {"supervised.rate": 0.5}}}
    plan = Plan(tiny | {"fractions": [10, 40], "selections": 2, "at": at, "variants": variants})
    runs = [(r.about["variant"], r.about["fraction"], r.spec["settings"]) for r in plan.scored()]
    assert [(v, f, own.supervised.rate == 0.5) for v, f, own in runs] == [
        *[("supervised", 10, False)] * 2,
        *[("smc-nca", 10, False)] * 2,
        ("supervised", 40, True),
    ]


def test_the_open_benchmark_gives_icc_and_more_labels_no_more_steps(monkeypatch):
    from snakemake.utils import update_config

    from workflow_scripts.budget import steps

    monkeypatch.chdir(ROOT)
    config, overlay = (
        yaml.safe_load(Path(f).read_text()) for f in ("config.yaml", "configs/open.yaml")
    )
    update_config(config, overlay)
    plan, counts = Plan(config), {}
    for run in plan.scored():
        if re.fullmatch("icc|smc-nca", run.about["variant"]):
            key = run.about["dataset"], run.about["variant"], run.about["fraction"]
            counts[key] = steps(run, plan.config)[0]
    for (dataset, _, fraction), count in counts.items():
        full = counts[dataset, "smc-nca", 5]
        assert count == full if fraction == 5 else count < full

"""A store and a ledger of format 1 are used as they are. `tests/stored/workflow1` has both."""

import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from boutline.nn import backbones
from boutline.segmentation import decoding
from boutline.segmentation.methods import boutline, forest, smc_nca, supervised
from workflow_scripts.__main__ import product, record
from workflow_scripts.engine import planner, prune
from workflow_scripts.engine.ledger import read_rows
from workflow_scripts.engine.plan import Plan

STORED = Path(__file__).parents[1] / "stored/workflow1"


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("features", "runs"):
        shutil.copytree(STORED / folder, Path("results", folder))
    # With every part at the revision that it had then, no run of the store is outdated.
    for module, name in (
        (boutline, "METHOD"),
        (supervised, "METHOD"),
        (smc_nca, "METHOD"),
        (smc_nca, "SMC"),
    ):
        monkeypatch.setattr(module, name, replace(getattr(module, name), revision=1))
    monkeypatch.setattr(decoding, "REVISION", 1)
    monkeypatch.setattr(planner, "PROBE_REVISION", 1)
    monkeypatch.setattr(backbones, "REVISIONS", {})
    monkeypatch.setattr(planner, "BOUNDARY_REVISIONS", defaultdict(lambda: 1))
    return yaml.safe_load((STORED / "config.yaml").read_text()) | {"decoded_fractions": []}


def with_ledger():
    Path("results/stored").mkdir()
    shutil.copy(STORED / "scores.csv", "results/stored")


def left(config):
    return [run.about.get("variant") for run in Plan(config).remaining()]


@pytest.mark.parametrize("kept", ["store", "ledger", "both"])
def test_nothing_retrains_and_the_tables_are_the_same(config, kept):
    if kept != "store":
        with_ledger()
    if kept == "ledger":
        shutil.rmtree("results/runs")
    assert left(config) == []
    for target in config["only"]:
        product(Plan(config), target)
    for table in STORED.glob("tables/*.csv"):
        assert Path("results/stored/tables", table.name).read_bytes() == table.read_bytes()
    rows = read_rows(Path("results/stored/scores.csv"))
    assert len(rows) == 10 and all(row["setup"] and row["commit"] == "9d34a23" for row in rows)
    assert left(config) == [] and prune.unused(Plan(config)) == ([], [])


def test_a_narrower_config_keeps_the_rows_that_it_does_not_know(config):
    with_ledger()
    shutil.rmtree("results/runs")
    record(Plan(config | {"only": ["table-smc-nca-V"]}))
    rows = read_rows(Path("results/stored/scores.csv"))
    assert (len(rows), sum("setup" in row for row in rows)) == (10, 2)
    assert left(config) == []


def test_todays_revisions_keep_the_old_scores_and_models(config, monkeypatch):
    with_ledger()
    store, folder = sorted(Path("results").rglob("model")), Path.cwd()
    monkeypatch.undo()
    monkeypatch.chdir(folder)
    assert "smc-nca" in left(config)
    product(Plan(config | {"retrain_outdated": False}), "table-smc-nca-V")
    assert "†" in Path("results/stored/tables/smc-nca-V.md").read_text(encoding="utf-8")
    assert len(read_rows(Path("results/stored/scores.csv"))) == 10
    assert sorted(Path("results").rglob("model")) == store


def test_what_has_changed_since_is_not_taken_for_the_same(config, monkeypatch):
    with_ledger()
    assert left(config | {"settings": config["settings"] | {"supervised.rate": 0.5}}) == [
        "supervised"
    ]
    assert len(left(config | {"settings": config["settings"] | {"decode": True}})) == 4

    monkeypatch.setattr(boutline, "METHOD", replace(boutline.METHOD, revision=3))
    monkeypatch.setattr(forest, "METHOD", replace(forest.METHOD, revision=2))
    assert left(config) == ["forest", "boutline"]
    assert left(config | {"retrain_outdated": False}) == []

"""A score in scores.csv stands in for its run."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from boutline.core.errors import InputError
from boutline.core.files import write_json
from boutline.segmentation.methods import smc_nca, supervised
from workflow_scripts.__main__ import product, record
from workflow_scripts.engine.bundle import run_bundle
from workflow_scripts.engine.ledger import read_rows
from workflow_scripts.engine.plan import Plan
from workflow_scripts.engine.planner import Cell
from workflow_scripts.engine.runs import with_needs

ROOT = Path(__file__).parents[2]
TABLE = "table-smc-nca-V"


def left(config):
    return [run.bundle.rpartition("/")[2] for run in Plan(config).remaining()]


def test_tables_come_from_the_scores_alone(checkout):
    checkout.run("snakemake", "--cores", "2")
    assert "Nothing to be done" in checkout.run("snakemake", "--cores", "2")
    results = checkout.root / "results"
    before = {file: file.read_bytes() for file in (results / "tiny").rglob("*.csv")}
    for name in ("runs", "features", "work", "tiny/tables"):
        shutil.rmtree(results / name)
    assert "bundle=" not in checkout.run("snakemake", "--cores", "2")
    assert {file: file.read_bytes() for file in before} == before
    assert "Nothing to be done" in checkout.run("snakemake", "--cores", "2")

    accuracy = read_rows(results / "tiny/scores.csv")[0]["accuracy"]
    checkout.edit("results/tiny/scores.csv", f",{accuracy},", ",12.345,")
    checkout.run("snakemake", "--cores", "2")
    assert "12.345" in (results / "tiny/tables/smc-nca-V.csv").read_text()


def test_what_is_trained_again(tiny, build):
    record(plan := build(tiny))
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
    to_run = [run for bundle in plan.bundles for run in plan.to_run(bundle)]
    assert [run.about["selection"] for run in to_run if run.about.get("selection")] == [2, 2]

    product(plan := build(two), TABLE)
    record(plan)
    record(Plan(tiny))  # a narrower config loses no row
    assert len(read_rows(plan.ledger.file)) == 4


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", "a,many,0123456789", "a,1,2,3"])
def test_a_damaged_file_is_named(tmp_path, line):
    (file := tmp_path / "scores.csv").write_text(f"dataset,edit,run\na,1.5,0123456789\n{line}\n")
    with pytest.raises(InputError, match="line 3"):
        read_rows(file)


def test_a_key_and_a_class_name_stay_text(tmp_path):
    (file := tmp_path / "scores.csv").write_text(
        "split,seed,edit,ignored,run\n1,,2.5,0,0012e45678\n"
    )
    expected = {"split": 1, "edit": 2.5, "ignored": "0", "run": "0012e45678"}
    assert read_rows(file) == [expected]


def test_fractions_have_their_own_selections_settings_and_variants(tiny):
    variants = tiny["variants"] | {"smc-nca": {"method": "smc-nca", "fractions": [10]}}
    at = {40: {"selections": 1, "settings": {"supervised.rate": 0.5}}}
    plan = Plan(tiny | {"fractions": [10, 40], "selections": 2, "at": at, "variants": variants})
    runs = [(r.about["variant"], r.about["fraction"], r.spec["settings"]) for r in plan.scored]
    assert [
        (v, f, settings.differences().get("supervised.rate") == 0.5) for v, f, settings in runs
    ] == [
        *[("supervised", 10, False)] * 2,
        *[("smc-nca", 10, False)] * 2,
        ("supervised", 40, True),
    ]


def test_no_row_is_ever_dropped(tiny, build):
    product(plan := build(tiny), TABLE)
    first = read_rows(plan.ledger.file)
    assert {(row["precision"], row["revision"].split(";")[0]) for row in first} == {
        ("fp32", f"supervised {supervised.REVISION}"),
        ("fp32", f"smc-nca {smc_nca.REVISION}"),
    }
    assert all(row["commit"] and row["seconds"] >= 0 for row in first)

    narrower = tiny | {"variants": {"supervised": tiny["variants"]["supervised"]}}
    product(Plan(narrower), TABLE)
    assert read_rows(plan.ledger.file) == first
    product(build(narrower | {"settings": tiny["settings"] | {"supervised.rate": 0.5}}), TABLE)
    rows = read_rows(plan.ledger.file)
    assert len(rows) == 3 and all(row in rows for row in first)


def test_an_older_revision_is_retrained_and_its_row_replaced(tiny, build, monkeypatch):
    record(build(tiny))
    monkeypatch.setattr(supervised, "METHOD", replace(supervised.METHOD, revision=99))
    assert (left(tiny), left(tiny | {"retrain_outdated": False})) == (["supervised"], [])
    record(plan := build(tiny))
    revisions = [row["revision"].split(";")[0] for row in read_rows(plan.ledger.file)]
    assert revisions == [f"smc-nca {smc_nca.REVISION}", "supervised 99"]


def test_a_class_name_is_no_formula_in_the_ledger(tiny, build):
    plan = build(tiny | {"variants": {"supervised": tiny["variants"]["supervised"]}})
    (run,) = plan.scored
    write_json(run.folder / "result.json", {"scores": {"ignored": "=1+1"}})
    record(plan)
    assert ",'=1+1," in plan.ledger.file.read_text()
    assert read_rows(plan.ledger.file)[0]["ignored"] == "=1+1"


@pytest.fixture
def open_benchmark(tmp_path, monkeypatch):
    """The config of the open benchmark, in a folder that has its committed ledger and no store."""
    from snakemake.utils import update_config

    monkeypatch.chdir(tmp_path)
    Path("results/open").mkdir(parents=True)
    shutil.copy(ROOT / "results/open/scores.csv", "results/open")
    files = (ROOT / "config.yaml", ROOT / "configs/open.yaml")
    config, overlay = (yaml.safe_load(file.read_text(encoding="utf-8")) for file in files)
    update_config(config, overlay)
    return config


def test_the_committed_tables_come_from_the_committed_ledger(open_benchmark):
    plan = Plan(open_benchmark)
    assert all(map(plan.ledger.stands_in_for, plan.scored))
    for target in (target for target in plan.products if target.startswith("table-")):
        product(plan, target)
    for file in Path("results/open").rglob("*.csv"):
        assert file.read_bytes() == (ROOT / file).read_bytes(), file


@pytest.mark.parametrize(
    "cell",
    [
        Cell("salads-accel", "forest", 5),
        Cell("rats", "forest", 5),
        Cell("salads-accel", "input"),
        *(
            Cell("gtea-cnn", v, boundaries=True)
            for v in ("no-model", "mean-spacing", "nine-guesses")
        ),
    ],
    ids=lambda cell: f"{cell.dataset}-{cell.variant}",
)
def test_a_committed_row_is_what_the_code_gives_today(open_benchmark, real_data, monkeypatch, cell):
    """The goldens are tiny, so they miss the branches that only real sizes take."""
    monkeypatch.setenv("BOUTLINE_DATA", str(real_data))
    plan = Plan(open_benchmark)
    run = plan.planner.runs(cell)[0]
    run_bundle(with_needs([run]), plan.config)
    scores, row = run.result()["scores"], plan.ledger.find(run)
    assert scores == pytest.approx({key: row.get(key, "") for key in scores}, abs=1)


def test_the_open_benchmark_gives_icc_as_many_epochs_as_smc_nca(open_benchmark):
    open_benchmark["variants"]["icc"]["datasets"] = None
    planner = Plan(open_benchmark).planner
    for dataset in ("salads-accel", "rats"):
        ours, icc = (
            planner.runs(Cell(dataset, v, 5))[0].spec["settings"] for v in ("smc-nca", "icc")
        )
        stages = [
            (s.classify.iterations, s.classify.epochs, s.refine.epochs, s.refine.batch)
            for s in (ours, icc.icc_stages)
        ]
        assert stages[0] == stages[1]

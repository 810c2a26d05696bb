"""What makes the comparison of methods fair: decoded baselines, fixed subsets, and the epoch."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import yaml
from snakemake.utils import update_config

import boutline
from boutline.core.errors import InputError
from boutline.core.model_folder import load_model
from workflow_scripts.engine.bundle import run_bundle
from workflow_scripts.engine.params import with_params
from workflow_scripts.engine.plan import Plan
from workflow_scripts.engine.planner import Cell
from workflow_scripts.runners import protocols, segmentation

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("variant", ["supervised", "smc-nca"])
def test_a_decoded_baseline_is_the_plain_runs_own_model(tiny, build, variant):
    plan = build(tiny | {"only": ["table-smc-nca-V"]})
    (plain,) = plan.planner.runs(cell := Cell("sim", variant, 40))
    (decoded,) = plan.planner.runs(cell._replace(decoded=True))
    run_bundle([decoded], plan.config)
    first, second = (boutline.Model.load(run.folder / "model") for run in (plain, decoded))
    torch.testing.assert_close(first.predictor.state_dict(), second.predictor.state_dict())
    assert not first.decoder and second.decoder.weight > 0

    # Asking for a decoder from the start gives the same.
    plan = build(tiny | {"settings": tiny["settings"] | {"decode": True}})
    (whole,) = plan.planner.runs(cell)
    assert whole.result()["scores"] == decoded.result()["scores"]
    assert plan.planner.runs(cell._replace(decoded=True)) == (whole,)


@pytest.mark.parametrize(("protocol", "kept"), [("strict", {1, 2, 5, 10}), ("published", {10})])
def test_only_the_strict_protocol_lets_the_labels_choose(tiny, build, protocol, kept):
    tiny["settings"]["pretrain"]["epochs"] = 10
    (fit,) = build(tiny | {"protocol": protocol}).planner.runs(Cell("sim", "smc-nca", 40))
    weights = load_model(fit.needs[1].folder / "model", "pretraining").weights
    assert {int(key.partition("/")[0]) for key in weights} == kept
    assert fit.result()["scores"]["pretraining_epoch"] in kept
    refining = [
        row for row in fit.result()["history"] if "merit" in row and "refine" in row["stage"]
    ]
    assert len(refining) == (protocol == "published")
    assert all(row["merit"] == (row["accuracy"] + row["edit"]) / 2 for row in refining)


def test_the_published_probe_leaves_class_47_out_of_f1_only(monkeypatch):
    truth, guess = np.repeat([0, 47, 1], 4), np.repeat([0, 1], [4, 8])
    monkeypatch.setattr(protocols, "fit_probe", lambda x, y: lambda rows: torch.tensor(guess))
    examiner = Mock(published=True, training_labels=["a"], truth=["b"])
    examiner.represent.return_value, examiner.steps.return_value = torch.ones(12, 1), truth
    scores = protocols.Examiner.probe(examiner, None)
    assert [round(scores[key]) for key in ("f1_50", "edit", "accuracy")] == [100, 67, 67]


def test_files_fix_the_labelled_recordings(tiny, build):
    tiny["variants"].pop("smc-nca")
    plan = build(tiny)
    split = boutline.open_dataset(plan.planner.features("sim")[0].folder).split(1)
    tiny["datasets"]["sim"]["subsets"] = "train.split{split}_amt{share}.bundle"
    with pytest.raises((InputError, OSError), match=r"train.split1_amt0.4.bundle"):
        Plan(tiny)

    file, names = Path("train.split1_amt0.4.bundle"), sorted(split.train[-2:])
    file.write_bytes(f"{names[1]}.txt\r\n\r\n./groundTruth/{names[0]}.txt\r\n".encode())
    (run,) = build(tiny).scored
    assert run.result()["labelled"] == names

    file.write_text(f"{names[0]}.txt\n{split.test[0]}.txt\n")
    with pytest.raises(InputError, match="1 of 1 runs failed"):
        build(tiny)
    assert any(f"list: {split.test[0]}" in log.read_text() for log in Path().rglob("*.log"))


def test_the_release_config_has_its_rate_only_on_breakfast_at_5_percent(tmp_path, monkeypatch):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(config, yaml.safe_load((ROOT / "configs/release.yaml").read_text()))
    monkeypatch.chdir(tmp_path)
    planner = Plan(config).planner
    cells = [Cell(name, "smc-nca", n) for name in ("breakfast", "gtea") for n in (5, 10)]
    runs = [planner.runs(cell)[0] for cell in cells]
    assert [run.spec["settings"].classify.rate for run in runs] == [3e-5, 1e-5, 1e-5, 1e-5]
    assert runs[0].needs[1] == runs[1].needs[1]  # They still share a pre-training.


@pytest.mark.parametrize(
    "name", ["config.yaml", *(f"configs/{f.name}" for f in ROOT.glob("configs/*"))]
)
def test_the_params_change_no_config_until_they_are_set(name, tmp_path, monkeypatch):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(config, yaml.safe_load((ROOT / name).read_text()))
    monkeypatch.chdir(tmp_path)
    changed = with_params(config | {"params": ROOT / "params.yaml"})
    assert changed == config | {"follow": {"variant": "smc-nca"}}
    assert Plan(changed).products["dvc-metrics"].layout.fraction == 5


@pytest.mark.parametrize("choice", ["random", "suggested", "suggested twice", "quickly"])
def test_every_choice_of_clips_gets_as_many_true_labels(tiny, build, monkeypatch, choice):
    annotate, given = segmentation.annotate_clips, []

    def watched(asked, examiner, *others):
        given.append((labels := annotate(asked, examiner, *others), examiner))
        return labels

    monkeypatch.setattr(segmentation, "annotate_clips", watched)
    clips = {"count": 12, "seconds": 0, "choice": choice}
    variants = {"clips": {"method": "forest", "clips": clips}}
    build(tiny | {"variants": variants, "only": ["table-boutline-clips"]})
    ((labels, examiner),) = given
    assert set(labels) <= set(examiner.split.train)
    known = {name: np.flatnonzero(y >= 0) for name, y in labels.items()}
    assert sum(map(len, known.values())) == 12
    for name, rows in known.items():
        assert np.array_equal(labels[name][rows], examiner.labels[name][rows])

"""UBoCo's tables and figures, on a made-up Kinetics-GEBD and on simulated frame labels."""

import csv
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data.opening import open_dataset
from boutline.data.video.simulated import scenes, write_clip, write_resnet
from workflow_scripts import papers
from workflow_scripts.engine.bundle import run_bundle
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.ledger import Ledger
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import with_needs
from workflow_scripts.papers.uboco import products

CUTS = [3.0, 7.0]
SIMULATED = {"source": "simulated", "options": {"recordings": 8, "frames": 200}, "splits": [1, 2]}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planner_of(known=None, **boundaries):
    small = {"preset": "small", "settings": {"epochs": 2, "batch": 4, "encoder.width": 16}}
    config = {"experiment": "x", "benchmarks": [], "datasets": known or {}, "variants": {}}
    return Planner(Config.parse(config | {"boundaries": small | boundaries}))


def runs_of(planner):
    return with_needs(run for product in products(planner) for run in product.runs)


def execute(runs):
    run_bundle(runs, planner_of().config)


def make(planner, *targets):
    ledger = Ledger(planner.config)
    for product in products(planner):
        if product.target in targets or not targets:
            execute(with_needs(product.runs))
            ledger.record(run for run in product.runs if run.rule == "train")
            papers.make(product, planner, ledger)


def table(number, label):
    with Path(f"results/x/tables/uboco-{number}.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        return {row[label]: row for row in csv.DictReader(file)}


def annotate(part, names, cuts=CUTS):
    record = {
        "video_duration": np.float64(10),
        "f1_consis_avg": np.float64(0.8),
        "substages_timestamps": [list(map(np.float64, cuts))] * 2,
    }
    Path("kinetics", f"k400_mr345_{part}_min_change_duration0.3.pkl").write_bytes(
        pickle.dumps(dict.fromkeys(names, record))
    )


@pytest.fixture
def kinetics(recipe):
    """Five clips to train on and two to test, with one more missing and one broken."""
    for seed, name in enumerate("abcdefg"):
        clip = Path(f"kinetics/videos/class/{name}_000000_000010.mp4")
        write_clip(clip, scenes([12, 16, 12], seed=seed), 4)
    Path("kinetics/videos/broken.mp4").write_text("not a video")
    annotate("train", [*"abcde", "gone"])
    annotate("val", ["f", "g", "broken"])
    return {"path": "kinetics", "video": recipe.model_dump(), "shards": 3}


def test_kinetics_from_clips_to_every_table_and_figure(kinetics):
    make(planner_of(kinetics=kinetics))
    assert len(list(Path("results/x/tables").iterdir())) == 4 * 3
    assert len(list(Path("results/x/figures").iterdir())) == 4 * 2
    assert len(list(Path("results/features").glob("kinetics-res50-*"))) == 3

    rows, ours = table(1, "Method"), "Kinetics Res50 F1@0.05"
    # Guesses at 1, 2, ... 9 s hit both cuts. At the mean rate they lie at 3.3 and 6.7 s.
    assert float(rows["Nine evenly spaced guesses"][ours]) == pytest.approx(400 / 11, abs=1e-3)
    assert float(rows["Evenly spaced at the mean rate"][ours]) == 100
    assert float(rows["UBoCo"][ours]) > 50
    assert rows["UBoCo"]["Kinetics TSN F1@0.05"] == "not run"
    assert (rows["PC"][ours], rows["PC"][f"{ours} (quoted)"]) == ("", "62.5")
    assert table(3, "Model")["Supervision and decoder"]["Kinetics TSN gain (quoted)"] == "8.5"

    notes = Path("results/x/tables/uboco-2.md").read_text(encoding="utf-8")
    assert "5 of 6 train clips read (1 missing, 0 broken); 2 of 3 val clips read" in notes
    assert "under kinetics/tsn" in notes
    page = Path("results/x/kinetics-gebd-clips.md").read_text(encoding="utf-8")
    assert "gone" in page and "this cannot be opened as a video" in page


def test_test_labels_change_no_model(kinetics):
    def models():
        runs = runs_of(planner_of(kinetics=kinetics, datasets=["kinetics-res50"]))
        runs = [r for r in runs if r.about.get("variant") in ("uboco", "sboco", "uboco-maxima")]
        execute(with_needs(runs))
        weights = [f.read_bytes() for r in runs for f in r.folder.glob("model/*.safetensors")]
        return weights, [r.result().get("thresholds") for r in runs], {r.key for r in runs}

    *before, old_ids = models()
    annotate("val", ["f", "g"], [1.0, 5.0, 9.0])
    *after, new_ids = models()
    assert len(before[0]) == 2 and not old_ids & new_ids
    assert after == before


def test_features_are_named_by_content(kinetics):
    def shards(**changes):
        runs = runs_of(planner_of(kinetics=kinetics | changes))
        return {run.key for run in runs if run.rule == "extract"}

    first = shards()
    write_clip(Path("kinetics/videos/unannotated.mp4"), scenes([4]))
    assert shards(path=shutil.copytree("kinetics", "moved")) == first
    assert not shards(video=kinetics["video"] | {"size": 48}) & first
    write_clip(Path("kinetics/videos/gone.mp4"), scenes([40]), 4)
    assert len(shards() - first) == 1


def test_a_hub_model_is_fetched_before_the_features(kinetics):
    runs = runs_of(planner_of(kinetics=kinetics | {"video": {}}))
    (fetch,) = {need for run in runs if run.rule == "extract" for need in run.needs}
    assert (fetch.rule, fetch.spec) == ("download", {"model": "microsoft/resnet-50"})


def test_tsn_arrays_fill_their_own_columns(kinetics):
    shutil.rmtree("kinetics/videos")
    Path("kinetics/tsn").mkdir()
    rng = np.random.default_rng(0)
    for name in "abcdefg":
        np.save(f"kinetics/tsn/{name}.npy", rng.normal(size=(3, 12)).repeat([12, 16, 12], axis=0))
    make(planner_of(kinetics=kinetics), "table-uboco-2")
    row = table(2, "Parser")["Local maxima"]
    assert row["Kinetics Res50 F1@0.05"] == "not run"
    assert float(row["Kinetics TSN F1@0.05"]) == 100


def test_absent_kinetics_is_listed_with_what_to_put_where():
    planner = planner_of()
    assert not runs_of(planner)
    make(planner, "table-uboco-4", "figure-uboco-7", "figure-uboco-9")
    assert table(4, "Loss")["BCE"]["Kinetics Res50 F1@0.05"] == "not run"
    notes = Path("results/x/tables/uboco-4.md").read_text(encoding="utf-8")
    assert "k400_val_raw_annotation.pkl" in notes
    assert "under data/kinetics-gebd/videos" in notes


def test_frame_labels_are_scored_within_frames_over_splits():
    planner = planner_of({"sim": SIMULATED}, datasets=["sim"])
    make(planner, "table-uboco-4", "figure-uboco-7")
    rows, ours = table(4, "Loss"), "sim (simulated) F1 within 5 frames"
    gain = float(rows["BCE and BoCo"][ours]) - float(rows["BCE"][ours])
    assert float(rows["BCE and BoCo"]["sim (simulated) gain"]) == pytest.approx(gain, abs=0.01)
    assert float(rows["BCE"][f"{ours} sd"]) > 0
    for run in runs_of(planner):
        if run.about.get("variant") == "uboco":
            result = run.result()
            assert [epoch["epoch"] for epoch in result["history"]] == [0, 1, 2]
            assert result["history"][-1]["test_f1"] == result["scores"]["boundary_f1_frames"]


def test_an_unknown_dataset_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'kinetics-res50'"):
        products(planner_of(datasets=["kinetics-res5"]))


def test_a_folder_of_videos_is_extracted_and_follows_its_model():
    write_clip(Path("lab/videos/a.mp4"), scenes([50]))
    write_resnet(Path("lab/net"))
    Path("lab/dataset.yaml").write_text("features: videos/*.mp4\nvideo: {model: net, size: 32}\n")
    first = planner_of({"lab": {"path": "lab"}}).features("lab")[0]
    execute([first])
    assert (first.rule, first.folder.parent) == ("extract", Path("results/features"))
    assert open_dataset(first.folder).read("a").features.shape == (8, 32)
    write_resnet(Path("lab/net"), seed=1)
    assert planner_of({"lab": {"path": "lab"}}).features("lab")[0].key != first.key

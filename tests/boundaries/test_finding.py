import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from boutline.boundaries.finding import examine, find_boundaries
from boutline.core.errors import InputError
from boutline.data.labels import UNANNOTATED
from boutline.data.opening import open_dataset
from boutline.data.recording import Recording

CUTS = [40, 55, 120]


def events(cuts=CUTS, length=200, width=16, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    event = np.searchsorted(cuts, np.arange(length), "right")
    return rng.normal(size=(len(cuts) + 1, width))[event] + rng.normal(0, noise, (length, width))


@pytest.fixture
def file(tmp_path):
    np.save(tmp_path / "trial.npy", events())
    return tmp_path / "trial.npy"


@pytest.mark.parametrize("width", [16, 2048])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_clear_changes_are_found_exactly(width, noise):
    assert find_boundaries(events(width=width, noise=noise)).times.tolist() == CUTS


def test_single_series():
    rng = np.random.default_rng(0)
    stairs = np.repeat(np.arange(10), 150) + rng.normal(0, 0.05, 1500)
    assert find_boundaries(stairs).times.tolist() == list(range(150, 1500, 150))
    blip = rng.normal(size=20_000) + 6 * (abs(np.arange(20_000) - 5019.5) < 20)
    assert find_boundaries(blip).times == pytest.approx([5000, 5040], abs=1)
    assert find_boundaries([False] * 6 + [True] * 6).times.tolist() == [6]


def test_a_change_of_motion_alone_is_a_boundary():
    shaking = np.random.default_rng(0).normal(size=(600, 40))
    shaking[200:400] *= 0.02
    assert find_boundaries(shaking).times == pytest.approx([200, 400], abs=2)


def test_units_offsets_and_constant_columns_do_not_matter():
    features = events() * np.geomspace(-1e-20, -1e20, 16)
    features = np.hstack([features + 1e4 * features.std(0), np.full((200, 300), 0.1)])
    assert find_boundaries(features).times.tolist() == CUTS
    assert find_boundaries((events() * 20 + 128).astype(np.uint8)).times.tolist() == CUTS


@pytest.mark.parametrize("length", [1, 2, 3, 5, 10, 40, 300, 3000])
@pytest.mark.parametrize("width", [1, 2, 8, 128, 2048])
def test_constants_and_noise_have_no_boundaries(length, width):
    rng, shape = np.random.default_rng([length, width]), (length, width)
    for features in (
        np.zeros(shape),
        np.tile(rng.normal(size=width).astype(np.float32), (length, 1)),
        rng.normal(size=shape),
        rng.random(shape),
        rng.standard_t(2, shape),
        rng.normal(size=(length, 2)) @ rng.normal(size=(2, width)),
    )[: 3 if length * width > 10**6 else None]:
        assert not find_boundaries(features, detail=5)


def test_flicker_in_a_still_video_is_no_event():
    still = Recording("still", 1 + 0.05 * events(), 4.0)
    assert len(examine(still, None, 0).boundaries) == 3
    assert not examine(still, None, 0, video=True).boundaries


def test_finer_adds_boundaries_and_keeps_their_strength_and_level():
    features = events(range(20, 400, 20), 400, noise=0.1) + 4 * events(
        [100, 200, 300], 400, 16, 0, 1
    )
    found = [find_boundaries(features, detail=detail) for detail in (-1, 0, 3)]
    coarse, usual, fine = (set(zip(f.times, f.strengths, f.levels, strict=True)) for f in found)
    assert coarse <= usual < fine
    assert found[0].times.tolist() == [100, 200, 300]
    assert sorted(found[0].levels) in ([1, 2, 2], [1, 2, 3])


def test_fast_recordings_keep_their_times():
    features = events([4000, 7000], 10_001, noise=3)
    assert find_boundaries(features, fps=1000).times == pytest.approx([4, 7])


def test_memory_is_linear():
    peaks = []
    for length in (20_000, 80_000):
        features = events(range(50, length, 50), length, 8)
        tracemalloc.start()
        found = find_boundaries(features)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(found) > 0.9 * length / 50
    assert peaks[1] < min(4.2 * peaks[0], 1000 * length)


@pytest.mark.parametrize(
    ("features", "options", "cause"),
    [
        (np.zeros((0, 3)), {}, "shape"),
        (np.zeros((2, 3, 4)), {}, "shape"),
        (["a"], {}, "numbers"),
        ([[0, np.nan]], {}, "feature 1 of frame 0 is NaN"),
        ([0], {"fps": 0}, "frame rate"),
        ([0], {"detail": float("nan")}, "detail"),
    ],
)
def test_bad_arrays_and_options(features, options, cause):
    with pytest.raises(InputError, match=cause):
        find_boundaries(features, **options)


def test_table_and_json(cli, file):
    status, out, _ = cli("boundaries", file, "--fps", 10, "--json")
    assert (status, json.loads(out)) == (0, {"trial": [4.0, 5.5, 12.0]})
    header, *rows = (line.split() for line in cli("boundaries", file, "--fps", 10)[1].splitlines())
    assert header == ["recording", "time_s", "strength", "level"]
    assert [row[:2] for row in rows] == [["trial", t] for t in ("4.000", "5.500", "12.000")]


def test_an_array_stored_features_first(cli, tmp_path):
    np.save(tmp_path / "turned.npy", events(width=300).T)
    _, out, err = cli("boundaries", tmp_path / "turned.npy", "--fps", 1, "--json")
    assert json.loads(out) == {"turned": CUTS}
    assert "300 features by 200 frames" in err


def test_a_bad_file_is_named_and_stops_no_other(cli, file, tmp_path):
    (tmp_path / "empty.npy").touch()
    others = tmp_path / "empty.npy", tmp_path / "missing.csv", tmp_path
    status, out, err = cli("boundaries", *others, file, "--fps", 1, "--json")
    assert (status, json.loads(out)) == (2, {"trial": CUTS})
    assert all(f"{path}:" in err for path in others)
    status, out, err = cli("boundaries", file)
    assert (status, out, err.count("--fps")) == (2, "", 1)


def test_namesakes_are_all_reported(cli, file, tmp_path):
    np.savetxt(tmp_path / "trial.csv", events([70]), delimiter=",")
    _, out, _ = cli("boundaries", file, file, tmp_path / "trial.csv", "--fps", 1, "--json")
    assert json.loads(out) == {"trial.1.npy": CUTS, "trial.2.csv": [70]}


def test_an_annotation_file_once_filled_in_reads_back_and_is_never_overwritten(cli, file, tmp_path):
    command = "boundaries", file, "--fps", 10, "--annotate", tmp_path / "marks"
    assert cli(*command)[0] == cli(*command)[0] == 0
    path = tmp_path / "marks" / "trial.csv"
    assert path.read_text() == "start_s,end_s,label\n0.0,4.0,\n4.0,5.5,\n5.5,12.0,\n12.0,20.0,\n"
    edited = path.read_text().replace("4.0,\n", "4.0,rest\n").replace("5.5,\n", "5.5,run\n")
    path.write_text(edited)
    assert cli(*command)[0] == 2
    assert path.read_text() == edited
    (tmp_path / "dataset.yaml").write_text("features: '*.npy'\nannotations: marks/*\nfps: 10")
    dataset = open_dataset(tmp_path)
    labels = dataset.labels("trial")
    assert [dataset.classes[i] for i in labels[:55]] == ["rest"] * 40 + ["run"] * 15
    assert (labels[55:] == UNANNOTATED).all()


def test_boris_and_elan_files(cli, file, tmp_path):
    pympi = pytest.importorskip("pympi")
    command = "boundaries", file, "--fps", 10, "--annotate", tmp_path, "--labels", "rest, run"
    assert cli(*command, "--format", "boris")[0] == cli(*command, "--format", "eaf")[0] == 0
    project = json.loads((tmp_path / "trial.boris").read_text())
    assert [event[0] for event in project["observations"]["trial"]["events"]] == [4, 5.5, 12]
    assert [b["code"] for b in project["behaviors_conf"].values()] == ["rest", "run", "boundary"]
    tier = pympi.Eaf(str(tmp_path / "trial.eaf")).get_annotation_data_for_tier("boutline")
    assert [end for _, end, _ in tier] == [4000, 5500, 12000, 20000]


@pytest.mark.parametrize("length", [1, 100, 1300])
def test_plot(cli, tmp_path, length):
    from matplotlib.image import imread

    np.save(tmp_path / "a$^$.npy", events(length=length))
    assert cli("boundaries", tmp_path / "a$^$.npy", "--fps", 10, "--plot", tmp_path)[0] == 0
    red = (abs(imread(tmp_path / "a$^$.png")[..., :3] - [0.91, 0.07, 0.18]) < 0.03).all(-1)
    assert red.any() == (length > 1)


def test_plotted_cells_are_the_matrix():
    from matplotlib.figure import Figure

    from boutline.plots.similarity import draw_similarity

    image = draw_similarity(Figure().subplots(), np.array([[1, 2], [3, 4], [5, 0]]), 0.5)
    assert image.get_array().tolist() == [[1, 2, None], [2, 3, 4], [None, 4, 5]]
    assert list(image.get_extent()) == [0, 1.5, 1.5, 0]


def test_no_model_needs_no_torch(file):
    code = "import sys, boutline; boutline.find_boundaries(sys.argv[1], fps=1); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, file], text=True).split()
    assert "boutline.boundaries.contrast" in modules and "torch" not in modules


@pytest.mark.parametrize("method", ["uboco", "sboco"])
def test_training_and_finding_from_the_command_line(cli, file, tmp_path, method):
    (tmp_path / "trial.csv").write_text("start_s,end_s,label\n0,4,a\n4,5.5,b\n5.5,12,a\n12,20,b\n")
    (tmp_path / "dataset.yaml").write_text("features: '*.npy'\nannotations: '*.csv'\nfps: 10")
    model = tmp_path / "model"
    settings = "--set", "epochs=12", "--set", "step=0.25"
    assert cli("train", tmp_path, "-o", model, "--method", method, *settings)[0] == 0
    status, out, _ = cli("boundaries", file, "--model", model, "--json", "--plot", tmp_path)
    assert status == 0
    assert all(min(abs(t - cut / 10) for t in json.loads(out)["trial"]) < 0.4 for cut in CUTS)


def test_cuts_of_a_real_video(cli, real_data, tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(hub.try_to_load_from_cache("microsoft/resnet-50", "config.json"), str):
        pytest.skip("ResNet-50 has not been downloaded")
    monkeypatch.setenv("BOUTLINE_CACHE", str(tmp_path))
    clips = real_data / "boundaries" / "clips"
    found = json.loads(cli("boundaries", clips / "bikes.mp4", "--json")[1])["bikes"]
    cuts = json.loads((clips / "cuts.json").read_text())["bikes.mp4"]["seconds"]
    assert found == pytest.approx(cuts[:4], abs=0.3)

"""dataset.yaml, pairing, feature files and `inspect`."""

import numpy as np
import pytest
import yaml

from boutline.core.errors import InputError
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.opening import open_dataset, read_features
from boutline.data.recipe import Recipe
from boutline.data.study.inspection import inspect
from boutline.data.study.pairing import recording_name

BOUT = "start,end,label\n0.5,1.5,groom\n"
KEYS = "features: pose/*.csv\nannotations: scored/*.csv\nfps: 30\n"
POSE = (
    "scorer,n,n,n,n,n,n\nbodyparts,nose,nose,nose,tail,tail,tail\n"
    "coords,x,y,likelihood,x,y,likelihood\n"
) + "".join(f"{i},{i},9,1,{i},0,{+(i >= 15)}\n" for i in range(60))
NETWORK = "DLC_resnet50_openfieldOct30shuffle1_6000"


@pytest.fixture
def lab(tmp_path):
    def write(recordings=("m1", "m2"), scored=("m1",), keys=KEYS, **more):
        files = {f"pose/{name}{NETWORK}.csv": POSE for name in recordings}
        files |= {f"scored/{name}.csv": BOUT for name in scored} | more
        for name, text in (files | ({"dataset.yaml": keys} if keys else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path

    return write


def test_a_recording_covers_its_frames_at_the_features_rate(lab):
    data = open_dataset(lab())
    recording = data.read("m1")
    assert (data.names, data.annotated, data.classes) == (("m1", "m2"), ("m1",), ("groom", "other"))
    assert (len(recording), recording.fps, recording.frames, data.fps("m1")) == (20, 10, 60, 30)
    assert recording.labels.tolist() == [1] * 5 + [0] * 10 + [1] * 5
    assert data.labels("m1").tolist() == [1] * 15 + [0] * 30 + [1] * 15
    assert data.read("m1", labels=False).labels is data.read("m2").labels is None
    assert {path.parent.name for path in data.files()[1:]} == {"pose", "scored"}


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (f"m.1{NETWORK}_filtered.csv.gz", "m.1"),
        ("7DLC_dlcrnetms5_DLC_ratJan24shuffle1_5000_el.h5", "7"),
        (f"my_DLC_video{NETWORK}.CSV", "my_DLC_video"),
        ("m1DLC_HrnetW32_xJan1shuffle2_snapshot_200.h5", "m1"),
        ("labels.v001.000_m1.analysis.h5", "m1"),
        ("m1.mp4.predictions.analysis.h5", "m1"),
        ("mouse_DLC_2.csv", "mouse_DLC_2"),
    ],
)
def test_recordings_are_named_after_their_videos(file, name):
    assert recording_name(file) == name


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("1_annot", "1"),
        ("11_annot", "11"),
        ("Rat-01 BORIS", "rat1"),
        ("rat1_saline_anna", "rat1_saline"),
    ],
)
def test_pairing_by_whole_words(lab, file, name):
    assert open_dataset(lab(["1", "11", "rat1", "rat1_saline"], [file])).annotated == (name,)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["m12"], "pairs with no recording"),
        (["m1_day2"], "pairs with no recording"),
        (["m1b"], "pairs with no recording"),
        (["m3"], "fits several recordings: m3_drug, m3_saline"),
        (["m1", "m1_anna"], "m1 has an annotation already"),
    ],
)
def test_doubtful_pairs_are_errors(lab, files, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(lab(["m1", "m3_saline", "m3_drug"], files))


def test_namesakes_are_told_apart_by_their_folders(lab):
    keys = "features: pose/*/*.csv\nannotations: scored/**/*.csv\nfps: 30"
    data = open_dataset(lab(["a/m1", "b/m1"], ["b/m1"], keys))
    assert (data.names, data.annotated) == (("a_m1", "b_m1"), ("b_m1",))


def test_metadata_pairs_groups_and_sets_a_rate(lab):
    table = "Recording,Group,Animal ID,annotation,fps\nm1,wt,a,,\nm2,ko,b,monday.csv,15\n"
    data = open_dataset(lab(scored=["monday"], keys=KEYS + "metadata: a.csv", **{"a.csv": table}))
    assert (data.annotated, data.metadata["m1"]) == (("m2",), {"group": "wt", "animal": "a"})
    assert (data.fps("m2"), len(data.read("m2"))) == (15, 40)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("m1,wt,\nm3,ko,\n", "line 3: there is no recording 'm3'"),
        ("m1,wt,\nm2,WT,\n", "line 3: the group 'WT' is also spelled 'wt'"),
        ("m1,wt,\nm1,ko,\n", "line 3: 'm1' has another row"),
        ("m1,wt,-2\n", "line 2: '-2' in column 3 is too small"),
    ],
)
def test_faults_in_the_metadata(lab, rows, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(
            lab(keys=KEYS + "metadata: a.csv", **{"a.csv": "recording,group,end\n" + rows})
        )


def test_splits_deal_recordings_out_in_the_order_of_their_numbers(lab):
    data = open_dataset(lab([str(n) for n in range(1, 13)], ["1"], KEYS + "splits: 5"))
    assert (data.split(2).test, data.split(5).test) == (("2", "7", "12"), ("5", "10"))
    assert len(data.split(2).train) == 9


def test_splits_keep_an_animal_on_one_side_or_are_listed(lab):
    table = {"a.csv": "recording,animal\nm1,x\nm2,x\nm3,y\n"}
    folder = lab(["m1", "m2", "m3"], keys=KEYS + "splits: 2\nmetadata: a.csv", **table)
    assert open_dataset(folder).split(1).test == ("m1", "m2")
    assert open_dataset(lab(keys=KEYS + "splits: {3: [m2]}")).split(3).train == ("m1", "m3")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (KEYS + "unanotated: [x]", "Did you mean 'unannotated'"),
        (KEYS + "fps: 25", "line 4: .*'fps' is given twice"),
        ("features: *.csv", "needs quotes"),
        ("features: poses/*.csv", "no file matches `features: poses"),
        ("features: pose/*.csv\nfps: 0", "fps: "),
        ("features: pose/*.csv", "Set `fps`"),
        (KEYS + "pose: {parts: [nose, paw]}", "lacks the body parts paw"),
    ],
)
def test_faults_in_the_description(lab, keys, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(lab(keys=keys)).read("m1")


def test_a_description_may_lie_elsewhere_and_keeps_names_as_text(lab, tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere") / "mine.yml"
    path.write_text(f"features: {lab() / 'pose'}\nfps: 30\nclasses: [no, 01]")
    assert (open_dataset(path).names, open_dataset(path).classes) == (("m1", "m2"), ("no", "01"))


def test_prediction_needs_only_pose_files_and_survives_bad_ones(lab, capsys):
    folder = lab(**{"pose/m3.csv": "", "pose/m4.h5": "oops", "pose/notes.txt": "Cage 4\n"})
    recipe = open_dataset(folder).recipe
    data = open_dataset(folder / "pose", recipe)
    assert "Taking the frame rate to be 30 fps" in capsys.readouterr().err
    assert data.names == ("m1", "m2", "m3", "m4")
    for name in ("m3", "m4"):
        with pytest.raises(InputError, match=f"{name}.*expected a pose file"):
            data.read(name, labels=False)
    assert len(data.read("m2")) == 20
    assert len(open_dataset(folder / "pose", recipe, fps=60).read("m2")) == 10
    assert not capsys.readouterr().err


def test_prediction_goes_on_despite_bad_annotations(lab, capsys):
    recipe = open_dataset(lab()).recipe
    data = open_dataset(lab(scored=["m9"], **{"scored/m2.csv": "what?"}), recipe)
    assert "m9.csv: it pairs with no recording" in capsys.readouterr().err
    assert len(data.read("m2", labels=False)) == 20
    with pytest.raises(InputError, match=r"m2\.csv"):
        data.labels("m2")


@pytest.mark.parametrize(
    ("shapes", "labelled", "width"),
    [
        ([(4, 30)], None, 30),
        ([(4, 30)], 30, 4),
        ([(4, 30)], 4, 30),
        ([(4, 30), (4, 40)], None, 4),
        ([(30, 4), (30, 4)], None, 4),
        ([(30,)], None, 1),
    ],
)
def test_an_arrays_time_axis(lab, tmp_path, shapes, labelled, width):
    for i, shape in enumerate(shapes):
        np.save(tmp_path / f"m{i}.npy", np.zeros(shape))
    scored = {"m0.csv": "groom\n" + "1\n" * labelled} if labelled else {}
    data = open_dataset(
        lab((), (), "features: '*.npy'\n" + "annotations: m0.csv" * bool(scored), **scored)
    )
    assert data.read("m0").features.shape == (np.prod(shapes[0]) // width, width)


def test_a_models_width_and_rate_decide_for_an_array(tmp_path):
    np.save(tmp_path / "m.npy", np.arange(12).reshape(2, 6))
    recording, _ = read_features(tmp_path / "m.npy", Recipe(width=2, fps=5), fps=10)
    assert recording.features.tolist() == [[0.5, 6.5], [2.5, 8.5], [4.5, 10.5]]
    assert (recording.fps, recording.frames) == (5, 6)
    with pytest.raises(InputError, match=r"\(2, 6\), but 3 features"):
        read_features(tmp_path / "m.npy", Recipe(width=3))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n3,4\n",
        "Export\n\nframe;time;a;b\n0;0;1,5;2\n\n1;0,1;3;4\n",
        ",0,1\n0,1.5,2\n1,3,4\n",
        "1.5e+00 2.0e+00\n3.0e+00 4.0e+00\n",
    ],
)
def test_feature_tables(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    assert read_features(tmp_path / "m.csv")[0].features.tolist() == [[1.5, 2], [3, 4]]


def test_feature_columns_are_matched_by_name_and_never_hold_the_labels(lab):
    keys = "features: m1.csv\nannotations: m1.csv\nclasses: attack"
    folder = lab((), (), keys, **{"m1.csv": "a,b,attack\n1.5,2,1\n3,4,0\n", "m2.csv": "b,a\n2,1\n"})
    recipe = open_dataset(folder).recipe
    assert recipe.columns == ("a", "b")
    assert read_features(folder / "m2.csv", recipe)[0].features.tolist() == [[1, 2]]


def test_videos_bring_their_own_frame_rate(lab, tmp_path, monkeypatch):
    pytest.importorskip("av")
    pytest.importorskip("transformers")
    from boutline.data.video.simulated import scenes, write_clip, write_resnet

    monkeypatch.setenv("BOUTLINE_CACHE", str(tmp_path / "cache"))
    write_clip(tmp_path / "m1.mp4", scenes([25, 25]))
    write_resnet(tmp_path / "net")
    keys = "features: '*.mp4'\nannotations: scored/*.csv\nvideo: {model: net, size: 32}"
    data = open_dataset(lab((), keys=keys))
    assert (data.fps("m1"), data.read("m1").labels.tolist()) == (25, [1, 1, 0, 0, 0, 0, 1, 1])
    assert inspect(tmp_path).recordings["m1"].frames == 50


def test_inspect_shows_pairs_times_and_missing_points(lab, cli):
    status, out, _ = cli("inspect", lab())
    rows = [line.split() for line in out.splitlines()]
    assert status == 0
    assert [
        "m1",
        "60",
        "0:00:02",
        "12%",
        "100%",
        "m1.csv",
        "(intervals)",
        f"m1{NETWORK}.csv",
    ] in rows
    assert ["groom", "30", "1.0", "50.0%", "1", "1"] in rows
    assert ["tail", "25%"] in rows


def test_inspect_lists_every_problem_at_once(lab, cli):
    broken = {"pose/m3.csv": POSE.replace("nose", "snout"), "scored/m2.csv": BOUT + "1.5,99,rear\n"}
    status, out, _ = cli("inspect", lab(scored=["m1", "m9"], **broken))
    assert status == 2
    for cause in ("pairs with no recording", "lacks the body parts nose", "covers 2,970 frames"):
        assert out.count(cause) == 1


def test_inspect_drafts_a_description_even_when_redirected_into_one(lab, cli):
    folder = lab(
        keys=None, **{"animals.csv": "recording,group\nm1,wt\nm2,ko\n", "dataset.yaml": ""}
    )
    status, out, _ = cli("inspect", folder)
    expected = yaml.safe_load(KEYS) | {"fps": None, "metadata": "animals.csv"}
    assert (status, yaml.safe_load(out)) == (0, expected)
    (folder / "dataset.yaml").write_text(out.replace("fps:", "fps: 30"))
    assert inspect(folder).problems == []


def test_inspect_reads_the_mstcn_layout(tmp_path):
    write_mstcn(tmp_path / "set", simulate([90, 100, 110], 4, 3), class_names(3))
    first, second, *_ = sorted((tmp_path / "set/groundTruth").iterdir())
    first.write_text(first.read_text() + first.read_text().split("\n")[0])
    second.write_text("nonsense\n")
    found = inspect(tmp_path / "set")
    assert [note.split(":")[0] for note in found.notes] == [first.stem]
    assert len(found.problems) == 1 and "nonsense" in found.problems[0]
    assert "Split 1:" in str(found)


def test_the_real_pose_and_boris_pair(real_data, tmp_path):
    folder = real_data / "formats/ethome"
    keys = f"features: {folder}/dlc/*122332*\nannotations: {folder}/boris/*122332*\nfps: 30"
    (tmp_path / "dataset.yaml").write_text(keys)
    data = open_dataset(tmp_path)
    labels = data.labels("e3v813a-20210610T122332-122642")
    assert (data.classes, len(labels), labels.argmin()) == (("interact", "other"), 5700, 896)


def test_rats(real_data, tmp_path):
    folder = real_data / "rats"
    keys = f"features: {folder}/dlc_csv/*.csv.gz\nannotations: {folder}/annotations/*.txt\n"
    (tmp_path / "dataset.yaml").write_text(
        keys + "fps: 30\nunannotated: base\nstream: S1\nsplits: 5"
    )
    found = inspect(tmp_path)
    assert (found.problems, len(found.notes)) == ([], 7)
    assert sum(recording.frames for recording in found.recordings.values()) == 832_926
    assert found.dataset.classes == ("aggression", "nonsocial", "social")
    assert all(int(name) % 5 == 0 for name in found.dataset.split(5).test)

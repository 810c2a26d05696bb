import pickle

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data.benchmarks.kinetics import (
    Losses,
    annotation_file,
    find_clips,
    read_annotations,
    read_clips,
)
from boutline.data.video.simulated import scenes, write_clip
from boutline.metrics.boundaries import Truth

RECORD = {
    "video_duration": np.float64(2),
    "f1_consis_avg": np.float32(0.5),
    "substages_timestamps": [[np.float64(1.5), 0.25], []],
    "num_frames": np.int64(60),
}


def pickled(folder, value, protocol=2):
    (folder / "a.pkl").write_bytes(pickle.dumps(value, protocol))
    return folder / "a.pkl"


@pytest.mark.parametrize("protocol", [2, 4])
def test_annotations_with_numpy_scalars(tmp_path, protocol):
    records = {"a": RECORD, "unrated": RECORD | {"substages_timestamps": []}}
    truths = read_annotations(pickled(tmp_path, records, protocol))
    assert truths == {"a": Truth(2, [[1.5, 0.25], []], 0.5)}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([RECORD], "expected a dict"),
        ({"a": {"fps": 30}}, "a.video_duration: Field required"),
        ({"a": RECORD | {"video_duration": 1e12}}, "a.video_duration"),
        ({"a": RECORD | {"substages_timestamps": [1.0]}}, "a.substages_timestamps.0"),
        ({"a": print}, "not a pickle of plain data"),
    ],
)
def test_other_pickles_are_refused(tmp_path, value, cause):
    with pytest.raises(InputError, match=cause):
        read_annotations(pickled(tmp_path, value))


def test_missing_and_broken_videos_are_listed_and_the_rest_read(tmp_path, recipe):
    videos = tmp_path / "videos"
    write_clip(videos / "playing harp" / "a_b-c_000010_000012.mp4", scenes([50]))
    write_clip(videos / "plain.MKV", scenes([50]))
    write_clip(videos / "uncut.mp4", scenes([200]))
    (videos / "plain.mp4").touch()
    (videos / "empty.mp4").touch()
    truths = dict.fromkeys(["empty", "a_b-c", "gone", "uncut", "plain"], Truth(2, [[1]]))
    losses = Losses()
    read = list(read_clips(truths.items(), find_clips(tmp_path, "videos"), recipe, losses))
    assert [(r.name, len(r)) for r in read] == [("a_b-c", 8), ("plain", 8)]
    assert losses.missing == ["gone"]
    assert list(losses.broken) == ["empty", "uncut"]
    assert losses.broken["uncut"] == "it lasts 8.0 s, and the annotated clip 2.0 s"


def test_a_bad_model_is_not_blamed_on_the_videos(tmp_path, recipe):
    files = {"a": write_clip(tmp_path / "a.mp4", scenes([50]))}
    recipe = recipe.changed({"model": str(tmp_path)})
    with pytest.raises(InputError, match="cannot load the image model"):
        list(read_clips([("a", Truth(2, [[1]]))], files, recipe, Losses()))


def test_tsn_arrays_lose_their_padding_and_keep_their_times(tmp_path, recipe):
    rows = np.random.default_rng(0).normal(size=(40, 6))
    arrays = {"padded": rows[np.minimum(np.arange(40), 19)], "dense": rows, "nan": rows * np.nan}
    (tmp_path / "tsn").mkdir()
    for name, array in arrays.items():
        np.save(tmp_path / "tsn" / f"{name}.npy", array)
    losses, truths = Losses(), dict.fromkeys(arrays, Truth(5, [[1]]))
    read = read_clips(truths.items(), find_clips(tmp_path, "tsn"), recipe, losses)
    assert [(len(r), r.fps) for r in read] == [(20, 4), (40, 8)]
    assert losses.broken == {"nan": "feature 0 of frame 0 is NaN"}


def marks(*given):
    kinds = {
        "event": "EventChange Timestamp: Change of Action",
        "cut": "ShotChangeImmediateTimestamp: Change due to Cut",
        "fade": "ShotChangeGradualRange: Change due to Pan",
    }
    return [{"label": kinds[k], "start_time": t[0], "end_time": t[-1]} for k, *t in given]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([("event", 0.2), ("event", 9.8), ("event", 4, 5), ("cut", 2)], [2, 4.5]),
        ([("event", 3.5), ("event", 3), ("event", 4), ("cut", 7), ("cut", 7.5)], [3, 4, 7]),
        ([("event", 2.5), ("cut", 3), ("event", 6.5), ("cut", 6)], [3, 6]),
        ([("fade", 3, 5), ("fade", 2, 4), ("fade", 7, 8)], [3.5, 7.5]),
        ([("fade", 2, 4), ("event", 1.75), ("event", 3), ("cut", 4.25), ("cut", 4.5)], [3, 4.5]),
        ([], []),
    ],
)
def test_raw_marks_become_boundaries(tmp_path, given, expected):
    facts = {"video_duration": 10.0, "f1_consis_avg": np.float64(0.5), "fps": 30, "num_frames": 300}
    rated = {"substages_timestamps": [marks(*given), [], marks(("cut", 5))]}
    records = {
        "a": facts | rated,
        "unmeasured": rated,
        "two": facts | {"substages_timestamps": [[], []]},
    }
    (tmp_path / "k400_val_raw_annotation.pkl").write_bytes(pickle.dumps(records))
    found = read_annotations(annotation_file(tmp_path, "val"))
    assert found == {"a": Truth(10, [expected, [], [5]], 0.5)}


def test_the_notebooks_file_is_taken_if_it_is_there(tmp_path):
    assert annotation_file(tmp_path, "val").name == "k400_val_raw_annotation.pkl"
    (prepared := tmp_path / "k400_mr345_val_min_change_duration0.3.pkl").touch()
    assert annotation_file(tmp_path, "val") == prepared

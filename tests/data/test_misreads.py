"""Annotations that could be read wrongly without a word. Each gives its bouts, or is refused."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from boutline.core.errors import InputError
from boutline.data.formats.boris import boris_project
from boutline.data.opening import open_dataset
from boutline.data.study.inspection import inspect

AGGREGATED = (
    "Observation id,Media file,Total length,FPS,Subject,Behavior,Behavior type,Start (s),Stop (s)\n"
)
TABULAR = "Observation id,Source,Media duration (s),FPS,Behavior,Behavior type,Time,Image index\n"
BENTO = "Bento annotation file\nAnnotation start frame: 1\n"
BENTO += "Annotation stop frame: 600\nAnnotation framerate: 10.000000\n\n"


def project(**observations):
    """A BORIS project with each observation's events, as (time, behaviour)."""
    made = [json.loads(boris_project(n, [], ["dig"], duration=60, fps=10)) for n in observations]
    for one, (name, events) in zip(made, observations.items(), strict=True):
        one["observations"][name]["events"] = [[t, "", code, "", ""] for t, code in events]
        made[0]["observations"] |= one["observations"]
    return json.dumps(made[0])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.annot", BENTO + "Ch1----------\n>dig\nStart\tStop\tDuration\n21\t50\t30\n"),
        ("a.annot", BENTO + "Ch1----------\n>dig\nStart\tStop\tDuration\n2.1\t5.0\t2.9\n"),
        ("a.boris.gz", gzip.compress(project(a=[(2, "dig"), (5, "dig")]).encode())),
        ("a.csv", "Time_Relative_sf;Behavior;Event_Type\n2;dig;State start\n5;dig;State stop\n"),
        (
            "a.csv",
            "Trial name,1\n\nTrial time,Behavior,Event\ns,,\n2,dig,state start\n5,dig,state stop\n",
        ),
        ("a.csv", "time,dig\n" + "".join(f"{i / 2},{int(4 <= i < 10)}\n" for i in range(120))),
        ("a.csv", "time,label\n" + "".join(f"{i},{'dig' * (2 <= i < 5)}\n" for i in range(60))),
        ("a.csv", "Time (ms),dig\n" + "".join(f"{i}000,{int(2 <= i < 5)}\n" for i in range(60))),
        ("a.csv", "start (min),end (min),label\n0.03333,0.08333,dig\n"),
        ("a", "other\n" * 20 + "dig\n" * 30 + "other\n" * 550),
        ("a.txt", "2.01 5.0 dig \n"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_each_format_gives_the_same_bout(study, bouts_of, name, content):
    assert bouts_of(study({f"scored/{name}": content})) == [("dig", 20, 50)]


def test_a_playlist_is_ordered_by_time_and_not_by_row(study, bouts_of):
    rows = "day,a.mp4,120,10,,dig,STATE,70,75\nday,b.mp4,120,10,,dig,STATE,1,2\n"
    folder = study({"scored/day.csv": AGGREGATED + rows})
    assert (bouts_of(folder), bouts_of(folder, "b")) == ([("dig", 100, 150)], [("dig", 10, 20)])


def test_a_playlist_may_begin_with_a_video_that_has_no_event(study, bouts_of):
    folder = study({"scored/day.csv": AGGREGATED + "day,b.mp4,120,10,,dig,STATE,70,75\n"})
    assert bouts_of(folder, "b") == [("dig", 100, 150)]
    folder = study({"scored/day.csv": AGGREGATED + "day,b.mp4,500,10,,dig,STATE,270,275\n"})
    with pytest.raises(InputError, match="does not tell when b"):
        bouts_of(folder, "b")


def test_a_playlist_places_its_videos_by_their_stated_lengths(study, bouts_of):
    about = "day,player #1:lost.mp4;b.mp4,25.0;60.0,10;10,dig"
    folder = study({"scored/day.csv": f"{TABULAR}{about},START,27,NA\n{about},STOP,30,NA\n"})
    assert bouts_of(folder, "b") == [("dig", 20, 50)]


def test_two_cameras_each_get_the_times_and_not_the_frames_of_the_first(study, bouts_of):
    about = "o,player #1:side.mp4|player #2:a.mp4,60.0|60.0,25|10,dig"
    folder = study({"scored/o.csv": f"{TABULAR}{about},START,2,50\n{about},STOP,5,125\n"})
    assert bouts_of(folder) == [("dig", 20, 50)]


def test_an_unclosed_start_stops_only_its_observation(study, bouts_of):
    files = {"scored/p.boris": project(a=[(55, "dig")], b=[(2, "dig"), (5, "dig")])}
    found = inspect(study(files))
    assert len(found.problems) == 1 and "`unclosed: end`" in found.problems[0]
    assert found.recordings["b"].labelled["dig"] == 30
    assert bouts_of(study(files, "unclosed: end")) == [("dig", 550, 600)]


def test_an_end_cannot_pass_rows_off_as_frames(study):
    files = {"scored/a.csv": "dig\n" + "1\n0\n" * 60, "m.csv": "recording,end\na,60\n"}
    with pytest.raises(InputError, match="give it a column `time`"):
        open_dataset(study(files, "metadata: m.csv")).labels("a")


def test_milliseconds_are_not_passed_off_as_frames(study):
    rows = "".join(f"{500 * i},{i % 2}\n" for i in range(120))
    files = {"scored/a.csv": "time,dig\n" + rows, "m.csv": "recording,end\na,12\n"}
    with pytest.raises(InputError, match="If the times are milliseconds"):
        open_dataset(study(files, "metadata: m.csv")).labels("a")


def test_a_time_column_that_contradicts_fps_is_refused(study):
    rows = "".join(f"{i / 25},{i % 2}\n" for i in range(600))
    with pytest.raises(InputError, match="25 rows a second, where `fps` is 10"):
        open_dataset(study({"scored/a.csv": "time,dig\n" + rows})).labels("a")


EARLY = {"scored/a.csv": "start,end,label\n" + "".join(f"{i}.2,{i}.7,dig\n" for i in range(10))}


@pytest.mark.parametrize(
    ("keys", "annotated"),
    [("watched: all", 600), ("metadata: part.csv", 100), ("watched: part.csv", 100)],
)
def test_an_implausible_tail_asks_what_was_watched(study, keys, annotated):
    with pytest.raises(InputError, match="say what was watched"):
        open_dataset(study(EARLY)).labels("a")
    folder = study(EARLY | {"part.csv": "recording,start,end\na,0,10\n"}, keys)
    assert (open_dataset(folder).labels("a") >= 0).sum() == annotated


def test_times_in_minutes_are_noticed(study, bouts_of):
    files = {"scored/a.csv": "start,end,label\n0.1,0.2,dig\n0.7,0.9,dig\n"}
    with pytest.raises(InputError, match="or else set `units`"):
        bouts_of(study(files))
    assert bouts_of(study(files, "units: minutes")) == [("dig", 60, 120), ("dig", 420, 540)]


BY_ANN, BY_BOB = "start,end,label\n20.0,40.1,dig\n", "start,end,label\n23.0,40.1,dig\n"


@pytest.mark.parametrize(
    "files",
    [
        {"scored/a_ann.csv": BY_ANN, "scored/a_bob.csv": BY_BOB},
        {"scored/ann/a.csv": BY_ANN, "scored/bob/a.csv": BY_BOB},
        {"scored/a.csv": "rater,start,end,label\nann,20,40.1,dig\nbob,23,40.1,dig\n"},
        {"scored/a.csv": "tier,start,end,label\nann,20,40.1,dig\nbob,23,40.1,dig\n"},
    ],
)
def test_raters_are_never_merged(study, bouts_of, files):
    found = inspect(study(files))
    assert "`rater: ann`" in found.problems[0]
    (raters, count, accuracy, kappa), *others = found.agreement
    chance = (201 * 171 + 399 * 429) / 600**2
    assert (raters, count, others) == (("ann", "bob"), 1, [])
    assert (accuracy, kappa) == pytest.approx((95, (0.95 - chance) / (1 - chance)))
    assert bouts_of(study(files, "rater: Bob")) == [("dig", 230, 401)]


@pytest.mark.parametrize(
    "lone",
    [{"scored/b_bob.csv": BY_BOB}, {"scored/b.csv": "tier,start,end,label\nbob,23,40.1,dig"}],
)
def test_another_raters_lone_annotation_is_used_only_if_listed(study, lone):
    files = {"scored/a_ann.csv": BY_ANN, "scored/a_bob.csv": BY_BOB} | lone
    assert open_dataset(study(files, "rater: ann")).annotated == ("a",)
    assert open_dataset(study(files, "rater: [ann, bob]")).annotated == ("a", "b")


def test_labels_and_counters_are_no_features(tmp_path):
    rng = np.random.default_rng(0)
    flags = rng.integers(0, 2, (2, 99))
    columns = {"n": range(99), "x": rng.random(99), "dig": flags[0], "walk": flags[1]}
    table = pd.DataFrame(columns | {"Probability_dig": flags[0] * 0.9, "clock": np.arange(99) / 7})
    table.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "dataset.yaml").write_text("features: a.csv\nannotations: a.csv\nclasses: [dig]")
    assert open_dataset(tmp_path).recipe.columns == ("x",)


def test_a_feature_tables_clock_must_agree_with_fps(tmp_path):
    pd.DataFrame({"time": np.arange(99) / 50, "x": 0.5}).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "dataset.yaml").write_text("features: a.csv\nfps: 10")
    with pytest.raises(InputError, match="50 frames a second, where `fps` is 10"):
        open_dataset(tmp_path).read("a")

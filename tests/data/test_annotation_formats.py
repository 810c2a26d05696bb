"""Each annotation format and its traps, from the file to the label of every frame."""

import json
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boutline.core.errors import InputError
from boutline.data.formats.annotations import read_annotations
from boutline.data.formats.boris import boris_project
from boutline.data.formats.elan import elan_document
from boutline.data.opening import open_dataset
from boutline.data.study.description import Description
from boutline.predictions.tables import csv_bytes

CALTECH = (
    "Caltech Behavior Annotator - Annotation File\r\n\r\nConfiguration file:\r\nbase\tz\r\n\r\n"
)
TABULAR = "Time,Media file path,Total length,FPS,Subject,Behavior,Comment,Status\n"
AGGREGATED = "Observation id\tSubject\tBehavior\tBehavior type\tStart (s)\tStop (s)\n"


def dataset(folder, content, keys="", *, file="m1.csv", frames=None, fps=10):
    """Recordings of 20 frames, and one annotation file."""
    for name, length in (frames or {"m1": 20}).items():
        np.save(folder / f"{name}.npy", np.zeros((length, 3)))
    if content is not None:
        (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    text = f"features: '*.npy'\nannotations: {file}\nfps: {fps}\n{keys}\n"
    (folder / "dataset.yaml").write_text(text, encoding="utf-8")
    return open_dataset(folder)


def letters(data, name="m1"):
    """A frame's label as its first letter, or ? where it is not annotated."""
    return "".join("?" if i < 0 else data.classes[i][0] for i in data.labels(name))


@pytest.fixture
def read(tmp_path):
    return lambda *arguments, **options: letters(dataset(tmp_path, *arguments, **options))


def stream(name, *bouts):
    rows = "".join(f"   \t{start}\t{end}\t{label}\r\n" for start, end, label in bouts)
    return f"{name}:\tstart\tend\ttype\r\n-----------\r\n{rows}\r\n"


def events(*rows, length="2.000", fps="10.0"):
    return TABULAR + "".join(f"{t},v.mp4,{length},{fps},{s},{b},,{k}\n" for t, s, b, k in rows)


def test_caltech_counts_from_one_and_includes_the_end(tmp_path):
    text = CALTECH + stream("S1", (1, 4, "base"), (5, 5, "groom"), (6, 20, "rear"))
    data = dataset(tmp_path, text, "unannotated: [base]", file="m1_annot.txt")
    assert letters(data) == "????g" + "r" * 15
    assert (data.classes, data.ignore) == (("groom", "rear"), ())


def test_caltech_streams_must_be_chosen(read):
    text = CALTECH + stream("S1", (1, 20, "fight")) + stream("S2", (1, 9, "base"), (10, 20, "bite"))
    with pytest.raises(InputError, match="`stream` to one of: S1, S2"):
        read(text, "unannotated: base")
    with pytest.raises(InputError, match="no annotation has the stream 'S3'"):
        read(text, "stream: S3")
    assert read(text, "unannotated: base\nstream: S2") == "?" * 9 + "b" * 11
    assert read(text, "unannotated: base\npriority: bite") == "f" * 9 + "b" * 11


def test_caltech_that_stops_early_leaves_the_rest_unannotated(read):
    assert read(CALTECH + stream("S1", (1, 3, "groom"), (6, 8, "rear"))) == "gggoorrr" + "?" * 12


@pytest.mark.parametrize("preamble", ["", "Observation id,x,,,,,,\n,,,,,,,\nTime offset (s),0.0\n"])
def test_boris_tabular(read, preamble):
    text = events((0.2, "a", "groom", "START"), (0.5, "a", "groom", "STOP"))
    assert read(preamble + text) == "ooggg" + "o" * 15


def test_boris_time_offset_is_taken_off(read):
    text = events((5.2, "a", "groom", "START"), (5.5, "a", "groom", "STOP"))
    assert read("Time offset (s),5.0\n" + text) == "ooggg" + "o" * 15


def test_boris_workbook_with_a_sheet_per_observation(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, stop in (("m1", 0.3), ("m2", 2)):
        sheet = book.create_sheet(name)
        for row in [("Observation id", name), (), ("Time", "Behavior", "Status")]:
            sheet.append(row)
        sheet.append((0, "groom", "START"))
        sheet.append((stop, "groom", "STOP"))
    book.save(tmp_path / "all.xlsx")
    data = dataset(tmp_path, None, file="all.xlsx", frames={"m1": 20, "m2": 20})
    assert (letters(data), letters(data, "m2")) == ("ggg" + "o" * 17, "g" * 20)


def test_boris_aggregated_with_many_observations(tmp_path):
    text = AGGREGATED + "m1\t\tgroom\tSTATE\t0\t0.2\nm2\t\trear\tSTATE\t1.8\t2\n"
    data = dataset(tmp_path, text, file="all.tsv", frames={"m1": 20, "m2": 20, "m3": 20})
    assert (letters(data), letters(data, "m2")) == ("gg" + "o" * 18, "o" * 18 + "rr")
    assert (data.annotated, data.labels("m3"), data.ignore) == (("m1", "m2"), None, ("other",))


def test_boris_aggregated_without_a_header(read):
    row = "x|2020-01-01|m1.mp4|2.0|10.0|7|mouse|groom|||STATE|0.100|0.300|0.200||\n"
    assert read(row.replace("|", "\t"), file="x.tsv") == "ogg" + "o" * 17


def test_boris_observation_of_several_videos_is_cut_between_them(tmp_path):
    text = (
        "Observation id,Source,Media duration (s),FPS (frame/s),Behavior,Behavior type,"
        "Start (s),Stop (s),Image index start,Image index stop\n"
        "day,player #1:C:\\v\\m1.mp4;C:\\v\\m2.mp4,2.0;1.0,10.0;10.0,groom,STATE,1.8,2.3,18,3\n"
    )
    data = dataset(tmp_path, text, file="day.csv", frames={"m1": 20, "m2": 10})
    assert (letters(data), letters(data, "m2")) == ("o" * 18 + "gg", "ggg" + "o" * 7)


@pytest.mark.parametrize(("indices", "expected"), [("3,6", "oooggg"), ("NA,NA", "ooggoo")])
def test_boris_frame_index_is_preferred_where_filled(read, indices, expected):
    text = "Behavior,Behavior type,Start (s),Stop (s),Image index start,Image index stop\n"
    assert read(f"{text}groom,STATE,0.2,0.4,{indices}\n")[:6] == expected


def test_boris_point_events_are_left_out_aloud_or_given_a_length(read, capsys):
    text = events((0, "", "groom", "START"), (0.2, "", "groom", "STOP"), (0.5, "", "jump", "POINT"))
    assert read(text)[:8] == "ggoooooo"
    assert "left out the point events jump" in capsys.readouterr().err
    assert read(text, "points: 0.2")[:8] == "ggooojjo"


def test_overlaps_need_a_priority_or_a_subject(read):
    text = events(
        (0.0, "adult", "groom", "START"),
        (0.2, "pup", "rear", "START"),
        (0.4, "adult", "groom", "STOP"),
        (0.6, "pup", "rear", "STOP"),
    )
    with pytest.raises(InputError, match=r"line 3: 'rear' overlaps 'groom' at 0.2 s.*priority"):
        read(text)
    assert read(text, "priority: [rear]")[:7] == "ggrrrro"
    assert read(text, "priority: [groom, rear]")[:7] == "ggggrro"
    assert read(text, "stream: pup")[:7] == "oorrrro"


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        (["START"], "line 2: the START .* has no STOP"),
        (["START", "START", "STOP"], "line 2: the START .* has no STOP"),
        (["START", "STOP", "STOP"], "line 4: this STOP .* has no START"),
    ],
)
def test_boris_unpaired_events(read, kinds, cause):
    with pytest.raises(InputError, match=cause):
        read(events(*((i / 10, "", "groom", kind) for i, kind in enumerate(kinds))))


def test_labels_are_placed_by_time_at_another_rate(read):
    text = "Behavior,Behavior type,FPS,Start (s),Stop (s),Image index start,Image index stop\n"
    assert read(text + "groom,STATE,30,0.2,0.5,6,15\n")[:6] == "oogggo"


def test_a_rounded_frame_rate_does_not_drift(tmp_path):
    text = events((1000, "", "g", "START"), (1001, "", "g", "STOP"), length=1001, fps=29.97)
    assert dataset(tmp_path, text, frames={"m1": 30000}, fps=30).labels("m1").argmin() == 29970


def test_a_wrong_frame_rate_is_refused_with_both_lengths(read):
    text = events((0, "", "groom", "START"), (0.2, "", "groom", "STOP"), length=0.8, fps=25)
    with pytest.raises(InputError, match=r"covers 8 frames.* has 20 frames.*states 25 fps"):
        read(text)


def test_boris_project_skips_observations_that_were_not_coded(tmp_path):
    project = json.loads(boris_project("m1", [(0, 0.2, "groom")], ["groom"], duration=2, fps=10))
    project["observations"]["m2"] = {"type": "LIVE", "events": []}
    data = dataset(tmp_path, json.dumps(project), file="p.boris", frames={"m1": 20, "m2": 20})
    assert (letters(data), data.annotated) == ("gg" + "o" * 18, ("m1",))


def eaf(tiers, times=(200, 800, None)):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{i}"' + ("/>" if t is None else f' TIME_VALUE="{t}"/>')
        for i, t in enumerate(times)
    )
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>"


def entry(name, label, first=None, last=None, **links):
    tag = "REF_ANNOTATION" if links else "ALIGNABLE_ANNOTATION"
    links = links or {"TIME_SLOT_REF1": f"t{first}", "TIME_SLOT_REF2": f"t{last}"}
    spelled = " ".join(f'{key}="{value}"' for key, value in links.items())
    value = f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
    return f'<ANNOTATION><{tag} ANNOTATION_ID="{name}" {spelled}>{value}</{tag}></ANNOTATION>'


@pytest.mark.parametrize(
    ("tier", "expected"),
    [("bout", "oobbbbbbo"), ("kind", "ooggggggo"), ("phase", "oolllwwwo"), ("part", "oohhhttto")],
)
def test_elan_tiers_take_their_times_from_their_parents(read, tier, expected):
    phases = entry("d", "wipe", ANNOTATION_REF="b", PREVIOUS_ANNOTATION="c")
    text = eaf(
        f'<TIER TIER_ID="phase" PARENT_REF="kind">{phases}{entry("c", "lick", ANNOTATION_REF="b")}'
        f'</TIER><TIER TIER_ID="bout">{entry("a", "", 0, 1)}</TIER>'
        f'<TIER TIER_ID="kind" PARENT_REF="bout">{entry("b", "groom", ANNOTATION_REF="a")}</TIER>'
        f'<TIER TIER_ID="part" PARENT_REF="bout">{entry("e", "head", 0, 2)}'
        f"{entry('f', 'tail', 2, 1)}</TIER>"
    )
    assert read(text, f"stream: {tier}", file="m1.eaf")[:9] == expected


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n0.2,0.5,groom\n",
        "Start (s);End (s);Behaviour\r\n0,2;0,5;groom\r\n;;\r\n",
        "\ufeffMy scoring\n\nLABEL\tONSET\tOFFSET\ngroom \t00:00:00.2\t0:00,5\n",
        "start_ms,end_ms,action\n200,500,groom\n",
        "start_frame,end_frame,label\n2,4,groom\n",
        "start_frame,end_frame,label\n2,3,groom\n3,5,groom\n",
        "0.2\t0.5\tgroom\n",
        "start end label\n0.2 0.5 groom\n",
        "frame,label\n" + "".join(f"{i},{'groom' * (2 <= i < 5)}\n" for i in range(20)),
        ",background,groom\n"
        + "".join(f"{i},{1 - (2 <= i < 5)},{+(2 <= i < 5)}\n" for i in range(20)),
        "groom\n" + "0\n" * 2 + "1\n" * 3 + "0\n" * 15,
    ],
)
def test_plain_tables_however_they_are_saved(read, text):
    assert read(text) == "ooggg" + "o" * 15


def test_whole_numbers_need_their_unit(read):
    text = "start,end,label\n1,2,groom\n"
    with pytest.raises(InputError, match="`units: seconds` or `units: frames`"):
        read(text)
    assert read(text, "units: seconds") == "o" * 10 + "g" * 10
    assert read(text, "units: frames")[:4] == "oggo"
    assert read(text, "units: frames\nfirst_frame: 1\nlast_frame: excluded")[:4] == "gooo"


def test_bouts_that_await_their_labels_are_not_annotated(read, tmp_path):
    assert read("start,end,label\n0,0.5,groom\n0.5,2,\n") == "g" * 5 + "?" * 15
    for blank in (
        "start,end,label\n0,0.5,\n",
        elan_document([(0, 2, "")], [""]),
        "a\n" + "-1\n" * 20,
    ):
        assert dataset(tmp_path, blank).annotated == ()
    assert read("groom\n" + "0\n" * 20) == "o" * 20


def test_minus_one_means_not_annotated(read):
    assert read("groom,rear\n1,0\n0,1\n0,0\n-1,1\n0,-1\n" + "-1,-1\n" * 15) == "gror" + "?" * 16


def test_behaviours_among_features_are_named_by_classes(read):
    text = "speed,moving,attack\n" + "0.5,1,1\n" * 5 + "2.5,1,0\n" * 15
    with pytest.raises(InputError, match=r"'speed'.*`classes`"):
        read(text)
    assert read(text, "classes: [attack]") == "a" * 5 + "o" * 15


def test_gaps_are_other_unless_a_key_or_the_metadata_says_less(read, tmp_path):
    text = "start,end,label\n0.5,0.7,groom\n"
    assert read(text, "gaps: unannotated") == "?????gg" + "?" * 13
    (tmp_path / "meta.csv").write_text("Recording;Start;End\nM1.mp4;0,3;1\n")
    assert read(text, "metadata: meta.csv") == "???ooggooo" + "?" * 10


def test_a_name_outside_the_class_list_stops_and_lists_the_names(read):
    text = "start,end,label\n0,0.1,Groom\n0.1,0.2,grom\n"
    with pytest.raises(InputError, match=r"line 3: 'grom' is not among.*found: grom, groom"):
        read(text, "classes: [rear, groom]")
    assert read(text, "classes: [rear, groom]\nrename: {grom: groom}")[:3] == "ggo"


def test_a_moment_too_long_is_cut_and_reported(read, capsys):
    assert read("start,end,label\n1.5,2.3,groom\n") == "o" * 15 + "g" * 5
    assert "cut 3 frames" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,label\n0.5,9.5,groom\n", "covers 95 frames.* has 20 frames"),
        ("groom\n" + "1\n" * 10, "covers 10 frames.* has 20 frames"),
        (CALTECH + stream("S1", (1, 10**12, "groom")), "covers 1,000,000,000,000 frames"),
        (CALTECH + stream("S1", (0, 5, "groom")), "count from 1"),
        ("start,end,label\n0.5,1e300,groom\n", "line 2: a bout cannot run"),
        ("start,end,label\n0.5,0.2,groom\n", "line 2: a bout cannot run"),
        ("start,end,label\n0.5,soon,groom\n", "line 2: 'soon' in column 2 is not a number"),
        ('start,end,label\n0.5,"1,200",groom\n3,4,rear\n', "decimal or a thousands comma"),
        ("start frame;end frame;label\n1.000;2.000;groom\n", "not a frame number"),
        ("start,end,label\n0.5,0.7,groom, fast\n", "line 2: this row has more cells"),
        ("start,duration,label\n0.5,0.7,groom\n", "needs the columns start and end"),
        ("start,end,label\n0,0.1,groom\n1,1.1,Groom.\n", "also spelled"),
        ("frame,groom\n0,1\n2,1\n", "line 3: .* breaks the count"),
        ("groom,rear\n1,1\n" + "0,0\n" * 19, "overlaps"),
        ("label\ngroom\n\nrear\n", "line 3: this empty row"),
        ("start,end,label\n0,0.1,Schnüffeln\n".encode("latin-1"), "UTF-8"),
        ("<?xml version='1.0'?><ANNOTATION_DOCUMENT>", "damaged"),
        ('{"observations": 1}', "not a BORIS project"),
        (b"PK\x03\x04 and no more", "workbook"),
        ("", "empty"),
    ],
)
def test_faults_are_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


NAMES = ["<b>=1+1", "=1+1", "Schnüffeln, kurz", "NA", 'say "no"; twice', "stop"]


@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.integers(2, 40)), min_size=1, max_size=8),
    st.sampled_from([10, 25, 29.97, 240]),
    st.sampled_from(["boris", "eaf", "csv", "txt"]),
)
def test_what_predict_writes_reads_back(tmp_path_factory, runs, fps, suffix):
    truth = [label for label, length in runs for _ in range(length)]
    intervals, start = [], 0
    for label, run in groupby(truth):
        intervals.append((start / fps, (start := start + len(list(run))) / fps, label))
    content = {
        "boris": boris_project("m1", intervals, NAMES, duration=start / fps, fps=fps),
        "eaf": elan_document(intervals, NAMES),
        "csv": csv_bytes(["start_s", "end_s", "behaviour"], intervals),
        "txt": "\n".join(truth) + "\n",
    }[suffix]
    folder = tmp_path_factory.mktemp("back")
    data = dataset(
        folder, content, "stream: S1", file=f"m1.{suffix}", frames={"m1": start}, fps=fps
    )
    assert [data.classes[i] for i in data.labels("m1")] == truth
    assert set(data.classes) == set(truth)


SAMPLES = [
    events((0.2, "a", "groom", "START"), (0.5, "a", "groom", "STOP")),
    AGGREGATED + "m1\t\tgroom\tSTATE\t0\t0.2\n",
    CALTECH + stream("S1", (1, 4, "base")),
    eaf(f'<TIER TIER_ID="bout">{entry("a", "groom", 0, 1)}</TIER>'),
    boris_project("m1", [(0, 0.2, "groom")], ["groom"], duration=2, fps=10),
    "recording,start_frame,end_frame,label\nm1,2,4,groom\n",
    "frame,groom,rear\n0,1,0\n1,0,-1\n",
    "time;label\n0;a\n0,1;b\n",
]


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
@given(st.floats(0, 1), st.integers(0, 30), st.text(',;\t\n\r" -.19e\0<', max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(
    tmp_path_factory, sample, at, cut, junk
):
    path, at = tmp_path_factory.getbasetemp() / "damaged.csv", int(at * len(sample))
    path.write_bytes((sample[:at] + junk + sample[at + cut :]).encode())
    try:
        found = read_annotations(path, Description(features="*"))
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(0 <= bout.start <= bout.end for one in found for bout in one.bouts)


@pytest.mark.parametrize(
    ("file", "bouts", "first"),
    [
        ("boris/test_export_aggregated_events_test_full_1.tsv", 18, ("s", 1.8, 8.125)),
        ("boris/test_export_aggregated_events_test_full_2.tsv", 2, ("s", 266.165, 276.69)),
        ("boris/test_export_events_tabular.csv", 4, ("s", 3.3, 7.75)),
        ("boris/test_export_events_tabular.xlsx", 4, ("s", 3.3, 7.75)),
        (
            "ethome/boris/e3v813a-20210610T120637-121213_reencode.csv",
            15,
            ("interact", 17.075, 22.1),
        ),
        ("ethome/boris/test-simultaneous-events.csv", 3, ("mm", 9.955, 11.256)),
    ],
)
def test_real_boris_exports(real_data, file, bouts, first):
    (found,) = read_annotations(real_data / "formats" / file, Description(features="*"))
    assert (len(found.bouts), found.bouts[0][:3]) == (bouts, first)


def test_real_elan_file_agrees_with_pympi(real_data):
    path = real_data / "formats/elan/sample_3.0.eaf"
    reference = pytest.importorskip("pympi").Eaf(str(path), suppress_version_warning=True)
    (found,) = read_annotations(path, Description(features="*"))
    for tier in ("text", "gestures", "gest_included"):
        ours = [
            (round(1e3 * b.start), round(1e3 * b.end), b.label)
            for b in found.bouts
            if b.stream == tier
        ]
        assert sorted(ours) == sorted(reference.get_annotation_data_for_tier(tier))

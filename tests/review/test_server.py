"""The guards of the server, the journal as `train` reads it, and pictures from any frame."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import av
import numpy as np
import pytest

import boutline
from boutline.data.study.journal import Journal, Labelling, Naming, Undoing
from boutline.data.video.frames import pictures
from boutline.data.video.simulated import write_clip
from boutline.review import learning
from boutline.review.demo import BEHAVIOURS
from boutline.review.film import Film


def labelling(id, *spans, recording="pair01", track="behaviour"):
    return Labelling(id=id, track=track, recording=recording, spans=spans)


def test_only_its_own_address_is_served(study, serve, cli):
    address = urlsplit((server := serve(study)).url)

    def status(path, body=None, **headers):
        connection = HTTPConnection(address.hostname, address.port, timeout=60)
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        assert response.status == 400 or response.headers["Referrer-Policy"] == "no-referrer"
        return response.status

    base, about = address.path, f"{address.path}about?track=behaviour&recording="
    assert address.hostname == "127.0.0.1"
    assert [status(path) for path in (base, f"{base}state", f"{about}pair01")] == [200] * 3
    assert [status(path) for path in ("/", "/state", f"{base[:-2]}/state")] == [403] * 3
    assert status(f"{base}state", Host="example.org") == 400
    assert [status(base + name) for name in ("../dataset.yaml", "%2e%2e/server.py")] == [404] * 2
    assert status(f"{about}../dataset.yaml") == 400

    actions = [
        labelling("past the end", (0, 1501, "other")).model_dump_json(),
        labelling("unknown", (0, 5, "dance")).model_dump_json(),
        json.dumps({"id": "a", "track": "behaviour", "do": "name", "label": "two\nlines"}),
        json.dumps({"id": "b", "track": "behaviour", "do": "draw", "checks": []}),
        "{",
    ]
    assert [status(f"{base}act", action) for action in actions] == [400] * 5
    assert not (study / "review.jsonl").exists()
    twice = labelling("twice", (0, 5, "other")).model_dump_json()
    assert [status(f"{base}act", twice) for _ in range(2)] == [200, 200]
    assert len((study / "review.jsonl").read_text().splitlines()) == 1

    refused, _, error = cli("review", study, "--no-browser")
    assert refused == 2 and f"open already, at {server.url}" in error


def test_what_cannot_be_reviewed_is_named(study, cli):
    assert "no study with a dataset.yaml" in cli("review", study / "pose")[2]
    assert "not a model" in cli("review", study, "--model", study)[2]
    assert "unknown key" in cli("review", study, "--set", "shedule=1")[2]
    (study / "dataset.yaml").write_text("features: pose/*.csv")
    assert "Set `fps`" in cli("review", study)[2]


def test_the_journal_lies_over_the_users_annotations(study):
    (study / "pair01.csv").write_text("start_s,end_s,label\n0,30,Rest\n40,60,Rest\n")
    description = (
        "features: pose/*.csv\nfps: 25\nannotations: ['pair*.csv', '*.jsonl']\nrename: {rn: run}"
    )
    (study / "dataset.yaml").write_text(description)
    journal = Journal(study / "review.jsonl")
    for action in (
        Naming(id="0", track="behaviour", label="rn"),
        labelling("1", (0, 4, "rn"), (2, 3, "")),
        labelling("2", (0, 9, "other")),
        Undoing(id="3", track="behaviour", target="2"),
        labelling("4", (1, 3, "rest"), recording="pair02"),
        labelling("5", (1, 3, ""), recording="pair03"),
    ):
        journal.add(action)
    dataset = boutline.open_dataset(study)
    assert (dataset.classes, dataset.annotated) == (("Rest", "run", "other"), ("pair01", "pair02"))
    assert dataset.labels("pair01")[[0, 1, 2, 3, 4, 800]].tolist() == [1, 1, -1, 1, 0, 2]
    assert dataset.labels("pair02")[:4].tolist() == [-1, 0, 0, -1]
    assert journal.path in dataset.files()

    journal.add(labelling("6", (1, 2000, "rest")))
    journal.add(labelling("7", (1, 2, "rest"), recording="gone"))
    found = boutline.inspect(study)
    assert "up to frame 2,000" in found.problems[0] and "no recording 'gone'" in found.notes[-1]


def test_a_write_that_was_cut_short_spoils_no_other(tmp_path):
    path, line = tmp_path / "review.jsonl", labelling("cut", (0, 4, "é")).model_dump_json().encode()
    for length in range(len(line)):
        path.write_bytes(line[:length])
        Journal(path).add(labelling("next", (0, 4, "a")))
        assert list(Journal(path).actions) == ["next"]
    path.write_bytes(line + b"\r\n" + line.replace(b"4", b"-4"))
    with pytest.raises(boutline.InputError, match="line 2"):
        Journal(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.avi", "mjpeg"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.h264", "libx264"),
    ],
)
def test_any_frame_is_the_one_that_the_features_see(tmp_path, name, codec):
    """A bar moves on by a pixel each frame."""
    count, rows = 620, np.eye(64, dtype=np.uint8)[..., None] * np.full(3, 255, np.uint8)
    frames = (np.tile(rows[n % 64], (64, 1, 1)) for n in range(count))
    film = Film(path := write_clip(tmp_path / name, frames, codec=codec))
    plain = list(pictures(path, film.timeline, np.arange(count), 64))
    for number in (500, 501, 0, 619, 250, 249, 251, 270, 13, 14, 400):
        place = np.asarray(film.picture(number)).mean((0, 2)).argmax()
        assert place == plain[number].mean((0, 2)).argmax() == number % 64


def test_bouts_are_exported_with_their_label(study, cli, tmp_path):
    journal = Journal(study / "review.jsonl")
    journal.add(labelling("1", (100, 125, "spin"), (300, 350, "spin"), (400, 410, "rest")))
    output = tmp_path / "talk.mp4"
    assert "no behaviour 'spun'" in cli("export", study, "--behaviour", "spun", "-o", output)[2]
    assert cli("export", study, "--behaviour", "spin", "-o", output)[0] == 0
    with av.open(output) as film:
        swatches = [frame.to_ndarray(format="rgb24")[628, 30] for frame in film.decode(video=0)]
    assert len(swatches) == pytest.approx(30 * 5, abs=3)  # three seconds, and half of one around
    assert sum(red > 200 for red, _, _ in swatches) == pytest.approx(30 * 3, abs=2)
    assert "new file" in cli("export", study, "--recording", "pair01", "-o", output)[2]


def test_new_labels_interrupt_only_a_long_prediction(monkeypatch):
    monkeypatch.setattr(learning.Learner, "_attend", lambda self: None)
    learner, job, stopped = learning.Learner(), learning.Job(None, "t", "forest", {}, 2), []
    learner.stop = lambda: stopped.append(learner.doing["t"])
    for doing, patience in (("Training", -1), (learning.PREDICTING, 60), (learning.PREDICTING, -1)):
        monkeypatch.setattr(learning, "PATIENCE", patience)
        learner.doing["t"] = doing
        learner.ask(job)
    assert stopped == [learning.PREDICTING] and learner._jobs.qsize() == 1


def test_a_quick_model_chooses_clips_before_the_full_one_is_trained(study, monkeypatch):
    labels = (BEHAVIOURS[label] for label in study.truth["pair01"])
    (study / "pair01.txt").write_text("\n".join(labels))
    with (study / "dataset.yaml").open("a") as description:
        description.write("annotations: pair01.txt\n")
    job = learning.Job(study / "dataset.yaml", "behaviour", "boutline", {"schedule": 0.05}, 2)
    choosers, clips_of = [], learning.api.clips_of

    def spy(recordings, dataset, model, *rest):
        choosers.append(model and model.card.method)
        return clips_of(recordings, dataset, model, *rest)

    monkeypatch.setattr(learning.api, "clips_of", spy)
    (lesson := learning.Lesson(job, print)).run()
    assert choosers == [None, "forest", "boutline"] and len(lesson.progress.clips) > 50

"""Drawing checks, reading them back as people save them, and what the report then says."""

import csv
import json
import re
import shutil
from base64 import b64decode
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import boutline
from boutline.data.formats.checks import read_checks
from boutline.metrics.validation import Validation, confusion
from boutline.report.correction import corrected
from boutline.report.design import Design
from boutline.report.drawing import draw
from boutline.review.demo import BEHAVIOURS, write_study
from tests.report import simulated_studies as simulated


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Three of twelve pairs are annotated, and in them spinning is taken for rest."""
    folder = tmp_path_factory.mktemp("made")
    truth = write_study(folder / "study", 12, 1000)
    for name in list(truth)[:3]:
        labels = "".join(f"{BEHAVIOURS[i % 3]}\n" for i in truth[name])
        (folder / f"study/{name}.csv").write_text(f"label\n{labels}")
    with (folder / "study/dataset.yaml").open("a") as file:
        file.write(f"annotations: '*.csv'\nclasses: [{', '.join(BEHAVIOURS)}]\n")
    model = boutline.train(folder / "study", method="forest", settings={"forest.trees": 10})
    boutline.predict(model, folder / "study", folder / "labels")
    return folder, truth


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def write(path, rows, delimiter=","):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def answered(here, made, cli):
    assert cli("check", "study", "labels", "--count", 400, "-o", "study/checks.csv")[0] == 0
    rows = table(here / "study/checks.csv")
    assert list(rows[0])[:3] == ["recording", "time_s", "label"] and len(rows) == 400
    for row in rows:
        row["label"] = BEHAVIOURS[made[1][row["recording"]][round(25 * float(row["time_s"]))]]
    write(here / "study/checks.csv", rows)
    return rows


def report(cli, here, *checks):
    status, out, error = cli(
        "report", "study", "labels", *(w for c in checks for w in ("--checks", c))
    )
    assert status == 0, error
    return out, (here / "report.html").read_text("utf-8")


def test_without_checks_nothing_is_a_finding(here, cli):
    out, page = report(cli, here)
    assert "Unchecked." in out and "groups differ" not in out + page
    assert page.index("These results are unchecked") < page.index('class="facts"')
    assert 'class="significant"' not in page and "Estimated accuracy" not in page
    assert {row["labels"] for row in table(here / "report_tables/comparisons.csv")} == {"unchecked"}
    assert (
        page.count("never predicted</td>") == 2 and "0.00 <span" not in page.split('id="budget"')[1]
    )
    spin = [row for row in table(here / "report_tables/animals.csv") if row["behaviour"] == "spin"]
    assert {(row["time_percent"], row["latency_s"]) for row in spin} == {("", "")}

    # The three that it learnt are validated by their held-out predictions, which are not perfect.
    rows = table(here / "report_tables/validation_recordings.csv")
    assert len({row["recording"] for row in rows}) == 3
    estimate = {row["behaviour"]: row for row in table(here / "report_tables/estimate.csv")}
    for row in table(here / "report_tables/confusion.csv"):
        if row["annotated"] == row["predicted"] != "spin":
            assert float(row["percent"]) == pytest.approx(
                float(estimate[row["annotated"]]["recall"])
            )
    figures = re.findall(r'download="\w+.svg" href="data:image/svg\+xml;base64,([^"]+)', page)
    assert len(figures) == page.count("<svg") > 8
    assert all(ElementTree.fromstring(b64decode(text)).tag.endswith("svg") for text in figures)


def test_checks_recover_a_behaviour_that_the_model_never_predicts(here, made, answered, cli):
    out, page = report(cli, here, "study/checks.csv")
    assert "After correction" in out and "more checks would halve" in out
    assert "These results are unchecked" not in page and "prediction-powered inference" in page
    rows = table(here / "report_tables/corrected.csv")
    assert (
        list(rows[0])[:5] == ["group", "behaviour", "time_percent", "low", "high"]
        and len(rows) == 8
    )
    for row in rows:
        own = list(made[1].values())[row["group"] == "treated" :: 2]
        truth = 100 * np.mean(np.equal(own, BEHAVIOURS.index(row["behaviour"])))
        assert float(row["low"]) <= truth <= float(row["high"])
        assert float(row["time_percent"]) == pytest.approx(truth, abs=6)


def test_checks_never_train_the_model(here, answered):
    assert boutline.open_dataset("study").annotated == ("pair01", "pair02", "pair03")


def test_a_table_as_people_save_it_gives_the_same(here, answered, cli):
    report(cli, here, "study/checks.csv")
    clean = (here / "report_tables/corrected.csv").read_bytes()
    rows = [
        {key.upper(): cell.upper().replace(".", ",") for key, cell in row.items()} | {"Note": "x"}
        for row in sorted(answered, key=lambda row: row["recording"])
    ]
    write(here / "saved.csv", rows, ";")
    (here / "saved.csv").write_text("Checked on Monday\n\n" + (here / "saved.csv").read_text())
    report(cli, here, "saved.csv", "saved.csv")
    again = table(here / "report_tables/corrected.csv")
    for row, first in zip(again, csv.DictReader(clean.decode().splitlines()), strict=True):
        assert float(row["time_percent"]) == pytest.approx(float(first["time_percent"]))


def test_an_unfinished_table_counts_as_a_smaller_draw(here, answered):
    write(
        here / "a.csv",
        [row | {"label": row["label"] * (5 < i < 150)} for i, row in enumerate(answered)],
    )
    found = read_checks(here / "a.csv")
    assert (len(found), sum(not check.label for check in found)) == (150, 6)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[:7] + rows[8:], "number 8 is missing"),
        (lambda rows: [r | {"label": ""} for r in rows], "no label is filled in"),
        (lambda rows: [r | {"label": "chse"} for r in rows], "unknown label 'chse'"),
        (lambda rows: [r | {"weight_s": "0"} for r in rows], "too small for weight_s"),
        (lambda rows: [dict(list(r.items())[:3]) for r in rows], "lacks the column number"),
    ],
)
def test_a_spoilt_table_is_named(here, answered, cli, spoil, cause):
    write(here / "a.csv", spoil(answered))
    status, _, error = cli("report", "study", "labels", "--checks", "a.csv")
    assert status == 2 and cause in error


def test_answers_are_never_overwritten_nor_used_for_a_larger_study(here, answered, cli):
    assert "new file" in cli("check", "study", "labels", "-o", "study/checks.csv")[2]
    write(here / "a.csv", [row | {"drawn_from_s": 400} for row in answered])
    out, page = report(cli, here, "a.csv")
    assert "drawn when the study was smaller" in page and "Unchecked" in out


def test_each_frame_is_drawn_as_often_as_its_weight_says():
    rng = np.random.default_rng(0)
    study = simulated.predicted(simulated.study_of(simulated.PAIRED[:2], Design(), rng), rng)
    short, long = study.sessions
    sessions = [
        replace(short, labels=np.array([0, -1, 1]), first=30),
        replace(long, labels=long.labels[:5]),
    ]
    study, seconds = replace(study, sessions=sessions), Counter()
    object.__setattr__(
        study, "probabilities", lambda s: np.linspace([1, 0, 0, 0], [0.5, 0.5, 0, 0], len(s.labels))
    )
    for check in (check for _ in range(400) for check in draw(study, 10, rng)):
        seconds[check.recording, int(30 * check.time_s)] += check.weight_s / 4000
    assert sorted(seconds) == [("r0", 30), ("r0", 32), *(("r1", frame) for frame in range(5))]
    assert list(seconds.values()) == pytest.approx([1 / 30] * 7, rel=0.15)


def test_the_correction_is_unbiased_and_its_outlook_true():
    rng = np.random.default_rng(0)
    study = simulated.predicted(
        simulated.study_of(simulated.animals(simulated.balanced(5)), Design(), rng), rng
    )
    truth = 100 * np.mean([s.annotation == 2 for s in study.sessions if s.group == "treated"])
    found = [corrected(simulated.checked(study, 200, rng), 1) for _ in range(100)]
    times = [correction.times[6] for correction in found]
    assert times[0].predicted > truth + 15
    assert np.mean([time.value for time in times]) == pytest.approx(truth, abs=1.5)
    assert np.mean([time.low <= truth <= time.high for time in times]) >= 0.93
    assert "About 900 more" in replace(found[0], checks=300, from_checks=1).outlook()
    assert "by more than 50%" in replace(found[0], from_checks=0.75).outlook()


def test_validation_by_hand():
    first = confusion(np.array([0, 0, 0, 1, 1, -1]), np.array([0, 0, 1, 1, -1, 0]), 3)
    second = confusion(np.array([1, 1]), np.array([0, 0]), 3)
    found = Validation(("a", "b", "c"), ["x", "y"], ["g", "h"], np.stack([first, second]))
    a, b, c = found.behaviours()
    assert (a["precision"], a["recall"], b["precision"]) == pytest.approx((50, 200 / 3, 50))
    assert (c["precision"], c["recall"], c["annotated_percent"]) == (None, None, 0)
    errors = [(row["error_percent"], row["untracked_percent"]) for row in found.by_group()[::3]]
    assert errors == [(25, 20), (100, 0)]


def test_score_gives_each_behaviour_and_group(here, cli):
    out = cli("score", "study", "labels", "--by-recording")[1]
    assert all(word in out for word in ("Precision", "predicted as", "treated", "pair03"))
    found = json.loads(cli("score", "study", "labels", "--json")[1])
    assert [row["behaviour"] for row in found["behaviours"]] == list(BEHAVIOURS)
    assert (len(found["confusion"]), len(found["recordings"]), len(found["groups"])) == (16, 12, 8)

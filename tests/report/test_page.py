import csv
import html
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode

import numpy as np
import pytest
from matplotlib.figure import Figure

from boutline.core.errors import InputError
from boutline.plots.ribbons import class_legend, draw_ribbons
from boutline.report.page import make_report
from boutline.segmentation.predicting import predict_folder

PROBE = """<script>addEventListener("load", () => document.body.textContent = JSON.stringify({
  tags: [...new Set([...document.querySelectorAll("main *")].map(e => e.localName))],
  cells: [...document.querySelectorAll("td, th")].map(e => e.textContent.trim()),
  drawn: [...document.querySelectorAll("svg text")].map(e => e.textContent),
  links: [...document.querySelectorAll("a")].map(e => e.getAttribute("href")),
  anchors: [...document.querySelectorAll("section")].map(e => "#" + e.id),
  fetched: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - innerWidth,
}))</script>"""


def table(folder, name):
    text = (folder / "report_tables" / name).read_text(encoding="utf-8-sig")
    return list(csv.DictReader(text.splitlines()))


def words(folder):
    return " ".join(html.unescape((folder / "report.html").read_text(encoding="utf-8")).split())


@pytest.fixture(scope="module")
def made(tmp_path_factory, colony, echo, animal):
    """A report on two groups of eight, of which the second makes long bouts of class 2."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    truth = {f"@r{i}": animal(rng, 6000, stretch=1 + 2 * (i % 2)) for i in range(16)}
    groups = ["control", "<script>$x$"]
    metadata = {name: {"group": groups[i % 2], "animal": f"<i>{i}"} for i, name in enumerate(truth)}
    dataset = colony(truth, annotated=["@r0", "@r1"], metadata=metadata)
    predict_folder(echo(dataset), dataset, folder / "labels")
    make_report(dataset, folder / "labels", folder / "report.html")
    return folder, dataset


@pytest.fixture
def small(colony, echo, tmp_path):
    truth = {"a": np.array([0, 0, 1, 1]), "b": np.array([1, 1, 1, 0]), "c": np.array([0])}
    dataset = colony(truth, ("rest", "walk"), fps=2.0, annotated=["a"])
    predict_folder(echo(dataset, 1), dataset, tmp_path / "labels")
    return dataset


def test_the_tables_hold_the_planted_difference_and_the_true_times(made):
    folder, dataset = made
    found = {(r["behaviour"], r["measure"]): r for r in table(folder, "comparisons.csv")}
    planted = found["Schnüffeln, kurz", "mean_duration_s"]
    assert (planted["group_a"], planted["significant"]) == ("control", "True")
    assert float(planted["low_95"]) < 2 < float(planted["high_95"])
    row = table(folder, "behaviours.csv")[3]
    assert (row["recording"], row["behaviour"]) == ("'@r0", "'=1+1")
    assert row["source"] == "predicted, trained on"
    assert float(row["time_s"]) == pytest.approx((dataset.truth["@r0"] == 3).sum() / 30)


def test_the_page_carries_its_tables_and_names_the_test(made):
    page = words(made[0])
    carried = dict(re.findall(r'download="([^"]+)" href="data:text/csv;base64,(.+?)"', page))
    beside = {path.name: path.read_bytes() for path in (made[0] / "report_tables").glob("*.csv")}
    assert {name: b64decode(content) for name, content in carried.items()} == beside
    assert len(beside) == 6
    assert "Exact permutation test" in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_names_are_text_and_nothing_is_fetched(made, tmp_path):
    folder, dataset = made
    page = (folder / "report.html").read_text(encoding="utf-8")
    probed = page.replace("default-src 'none';", "default-src 'none'; script-src 'unsafe-inline';")
    (tmp_path / "page.html").write_text(probed + PROBE, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync window-size=600,800 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert not {"b", "script"} & set(seen["tags"])
    assert {*dataset.classes, "<script>$x$", "<i>1"} <= set(seen["cells"])
    assert {*dataset.classes, "<script>$x$ (n = 8)"} <= set(seen["drawn"])
    assert all(link in seen["anchors"] or link.startswith("data:") for link in seen["links"])
    assert seen["fetched"] == 0
    assert seen["overflow"] <= 0


def test_predictions_and_annotations_are_never_mixed(small, tmp_path):
    (tmp_path / "labels/c.txt").unlink()
    (tmp_path / "labels/b.txt").write_text("walk\n" * 4)
    make_report(small, tmp_path / "labels", tmp_path / "report.html")
    rests = table(tmp_path, "behaviours.csv")[::2]
    assert [(row["source"], row["latency_s"]) for row in rests] == [
        ("predicted, trained on", "1.0"),
        ("predicted, then edited", ""),
    ]
    assert "Left out, having no prediction: c." in words(tmp_path)
    make_report(small, None, tmp_path / "report.html")
    (rest, _) = table(tmp_path, "behaviours.csv")
    assert (rest["source"], rest["latency_s"]) == ("annotated", "0.0")
    assert not (tmp_path / "report_tables/estimate.csv").exists()


@pytest.mark.parametrize(("named", "seconds"), [("a", "2.0"), ("ab", "1.0")])
def test_a_span_cuts_predictions_unless_it_only_marks_what_was_annotated(
    small, tmp_path, named, seconds
):
    small.metadata = {name: {"start": "0.5", "end": "1.5"} for name in named}
    make_report(small, tmp_path / "labels", tmp_path / "report.html")
    assert table(tmp_path, "behaviours.csv")[0]["observed_s"] == seconds


def test_a_frame_rate_changed_since_predicting_is_pointed_out(small, tmp_path):
    small.rate = 4.0
    make_report(small, tmp_path / "labels", tmp_path / "report.html")
    assert table(tmp_path, "behaviours.csv")[0]["observed_s"] == "2.0"
    assert "Predicted at another frame rate than the dataset has: a, b, c." in words(tmp_path)


def test_another_tools_predictions_are_reported_in_frames(colony, tmp_path):
    (tmp_path / "a").write_text("### Frame level recognition: ###\nx x y")
    make_report(colony({"a": None}, ("x", "y"), fps=None), tmp_path, tmp_path / "report.html")
    assert [row["time_frames"] for row in table(tmp_path, "behaviours.csv")] == ["2.0", "1.0"]
    assert "no error estimate" in words(tmp_path)


def test_only_an_earlier_report_is_replaced(small, tmp_path):
    for name in ("mine.html", "notes.csv"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(InputError):
            make_report(small, None, tmp_path / name)
        assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("width", [0, -1, 0.1, float("nan"), float("inf")])
def test_an_impossible_bin_is_refused(small, tmp_path, width):
    with pytest.raises(InputError, match="--bin"):
        make_report(small, None, tmp_path / "report.html", width=width)


def test_a_figures_names_are_not_formulas():
    figure, names = Figure(layout="constrained"), ["_hidden", r"$\bad{$"]
    draw_ribbons(figure.subplots(), dict.fromkeys(names, np.array([0, 1, -1])), ["red", "blue"])
    legend = class_legend(figure, names, ["red", "blue"])
    figure.draw_without_rendering()
    assert [text.get_text() for text in legend.get_texts()] == names
    band = figure.axes[0].images[0].get_array()[0, :, :3]
    assert band.tolist() == [[255, 0, 0], [0, 0, 255], [255, 255, 255]]

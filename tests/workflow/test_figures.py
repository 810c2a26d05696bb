from dataclasses import replace

import numpy as np
import pytest
from docutils.core import publish_doctree
from matplotlib.colors import to_hex
from matplotlib.legend import Legend
from matplotlib.text import Text

from boutline.plots.style import NEUTRAL
from boutline.segmentation.methods import supervised
from tests.workflow import made_up
from tests.workflow.made_up import ABSENT, Experiment, simulated
from workflow_scripts.papers import drawing

NUMBERS = ("1c", "4", "5", "6", "7", "S1", "S2")


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """The figure itself, in place of its files."""
    figures = []
    monkeypatch.setattr(drawing, "save_figure", lambda figure, path: figures.append(figure))

    def run(number, **keys):
        Experiment(tmp_path, **keys).make(f"figure-smc-nca-{number}")
        return figures[-1]

    return run


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


@pytest.mark.parametrize("number", NUMBERS)
def test_files_are_written_whatever_the_names(tmp_path, number):
    datasets = {"b": simulated(title="$\\oops$")}
    experiment = Experiment(tmp_path, datasets, benchmarks=["a", "b"], behaviour="b")
    files = experiment.make(f"figure-smc-nca-{number}")
    assert files["pdf"].read_bytes().startswith(b"%PDF")
    assert files["png"].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("number", NUMBERS)
def test_simulated_data_is_named(draw, number):
    said = words(draw(number, benchmarks=["a", "a"], behaviour="a", note="Made up."))
    assert "a (simulated)" in said and "Made up." in said


@pytest.mark.parametrize("number", NUMBERS)
def test_an_absent_dataset_is_said_to_be(draw, number):
    datasets = {"p": ABSENT, "q": ABSENT}
    figure = draw(number, datasets=datasets, benchmarks=["p", "q"], behaviour="p")
    assert "was not run. Ask its authors." in words(figure)


def test_charts_show_the_means(draw):
    assert [bar.get_height() for bar in draw("1c").axes[0].containers[0]] == [31, 32, 33, 34, 35]
    lines = [list(bars[0].get_ydata()) for bars in draw("7").axes[0].containers]
    assert lines == [[46, 45], [51, 50], [57, 56]]


def test_curves_take_the_epochs_that_were_probed(draw):
    assert draw("4").axes[2].lines[0].get_xydata().tolist() == [[0, 34], [2, 34]]


def test_ribbons_show_the_median_recording(draw):
    """NCA mends two flickers in x, one in z and none in y."""
    (ax,) = draw("5").axes
    assert ax.get_title().endswith(": z")
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["Annotation", "without NCA (Edit 60)", "with NCA (Edit 100)"]


def test_a_class_keeps_its_colour(draw):
    band = draw("5").axes[0].images[0].get_array()[0, ::8] / 255
    points = draw("6").axes[0].collections[0].get_facecolors()
    assert list(map(to_hex, band)) == list(map(to_hex, points))
    assert to_hex(points[0]) == NEUTRAL


@pytest.mark.parametrize(
    ("groups", "titles"),
    [
        ({}, ["All recordings (n = 3)"]),
        ({"x": "ill", "y": "well", "z": "ill"}, ["ill (n = 2)", "well (n = 1)"]),
        ({"x": "ill"}, ["No group (n = 2)", "ill (n = 1)"]),
    ],
)
def test_transitions_have_a_panel_per_group(draw, groups, titles):
    panels = [ax for ax in draw("S2", behaviour="a", groups=groups).axes if ax.images]
    assert [ax.get_title() for ax in panels] == titles
    # Bouts of 20 frames go 0, 1, 2, 1. Rows are the later behaviour.
    after = [[0, 0, 0], [100, 0, 100], [0, 100, 0]]
    np.testing.assert_array_equal(panels[0].images[0].get_array(), after)


def test_captions_stay_text(tmp_path):
    experiment = Experiment(tmp_path, note="*a* `b` c_ |d| \\e")
    for product in experiment.products.values():
        shown = publish_doctree(product.escaped_caption(experiment.planner.config.note)).astext()
        assert product.caption and shown == f"{product.caption} *a* `b` c_ |d| \\e"


@pytest.mark.parametrize("number", ["5", "7"])
def test_many_long_names_cover_nothing(draw, monkeypatch, number):
    monkeypatch.setattr(made_up, "CLASSES", ["rest", *(f"a_long_action_{i}" for i in range(39))])
    monkeypatch.setattr(made_up, "TRUTH", np.repeat(np.arange(40), 2))
    figure = draw(number)
    (legend,), (ax,) = figure.findobj(Legend), figure.axes
    assert legend.get_window_extent().y1 < ax.get_tightbbox().y0
    assert ax.get_window_extent().height > 0.5 * figure.dpi


def test_a_chart_marks_scores_of_an_older_revision(draw, tmp_path, monkeypatch):
    draw("7")
    monkeypatch.setattr(supervised, "METHOD", replace(supervised.METHOD, revision=99))
    monkeypatch.setattr(Experiment, "fill", lambda *_: None)
    said = words(draw("7", retrain_outdated=False))
    assert "Supervised† ICC SMC-NCA" in said and "older revision: supervised " in said

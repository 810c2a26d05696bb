"""What each of UBoCo's tables and figures shows."""

from typing import NamedTuple


class TableLayout(NamedTuple):
    title: str
    labels: tuple[str, ...]
    """The headings of the columns that name a row."""
    rows: dict[str, tuple[str, ...]]
    """Labels by variant. Any other key is a method that is only quoted."""
    gain_over: str | None = None
    notes: tuple[str, ...] = ()


class FigureLayout(NamedTuple):
    caption: str
    variants: dict[str, str]
    """With the name that each has in the figure."""


EVEN = {
    "nine-guesses": "Nine evenly spaced guesses",
    "mean-spacing": "Evenly spaced at the mean rate",
}
_EVEN: dict[str, tuple[str, ...]] = {variant: (label,) for variant, label in EVEN.items()}


def _group(group: str, *quoted: str, run: dict[str, str]) -> dict[str, tuple[str, ...]]:
    return {key: (group, label) for key, label in ({name: name for name in quoted} | run).items()}


TABLES = {
    "1": TableLayout(
        "Boundary detection without and with labels",
        ("Supervision", "Method"),
        _group("Baseline", run=EVEN)
        | _group(
            "Unsupervised",
            *("SceneDetect", "PA-Random", "PA"),
            run={"no-model": "No model", "uboco-untrained": "UBoCo, untrained", "uboco": "UBoCo"},
        )
        | _group(
            "Supervised",
            *("BMN", "BMN-StartEnd", "TCN-TAPOS", "TCN", "PC"),
            run={"sboco": "SBoCo"},
        ),
        notes=("No model is the command boutline boundaries with no options.",),
    ),
    "2": TableLayout(
        "Parsers of UBoCo's similarity matrix",
        ("Parser",),
        {
            "uboco-threshold": ("Thresholding",),
            "uboco-maxima": ("Local maxima",),
            "uboco-unpadded": ("RTP without zero padding",),
            "uboco": ("RTP",),
            **_EVEN,
        },
        notes=(
            "All four parse the same network's matrices. The first two take their threshold from "
            "the labels of some training recordings; RTP uses no label.",
        ),
    ),
    "3": TableLayout(
        "The effect of supervision and of the decoder",
        ("Model",),
        {
            "uboco": ("No supervision, no decoder",),
            "sboco-rtp": ("Supervision, no decoder",),
            "sboco": ("Supervision and decoder",),
            **_EVEN,
        },
        gain_over="uboco",
    ),
    "4": TableLayout(
        "The effect of the BoCo loss on SBoCo",
        ("Loss",),
        {"sboco-bce": ("BCE",), "sboco": ("BCE and BoCo",), **_EVEN},
        gain_over="sboco-bce",
    ),
}

MARKS = "Red lines are detections, and numbers their levels in RTP. Triangles are true boundaries."

FIGURES = {
    "3": FigureLayout(
        f"UBoCo's similarity matrix of a test excerpt, before and after self-training. {MARKS}",
        {"uboco-untrained": "Before training", "uboco": "After self-training"},
    ),
    "7": FigureLayout(
        "UBoCo's F1 on the test recordings after each epoch of self-training, beside evenly spaced "
        "guesses. A band is one standard deviation over splits and seeds. The curve chooses "
        "nothing: the last epoch is kept.",
        {"uboco": "UBoCo", **EVEN},
    ),
    "8": FigureLayout(
        f"Recursive parsing of a test excerpt, level by level. {MARKS}",
        {"uboco": "UBoCo"},
    ),
    "9": FigureLayout(
        f"SBoCo's similarity matrix of a test excerpt, without and with the BoCo loss. {MARKS}",
        {"sboco-bce": "BCE", "sboco": "BCE and BoCo"},
    ),
}

CLIPS = "kinetics-gebd-clips"
"""The page that lists missing and broken clips."""

"""The tables and figures of UBoCo."""

from collections.abc import Iterator

from workflow_scripts.engine.boundary_variants import BOUNDARY_VARIANTS
from workflow_scripts.engine.config import KINETICS, Config
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import Product
from workflow_scripts.papers.layout import Layout, Row, probed

EVEN = {
    "nine-guesses": "Nine evenly spaced guesses",
    "mean-spacing": "Evenly spaced at the mean rate",
}
UNSUPERVISED = {name: name for name in ("SceneDetect", "PA-Random", "PA")}
UNSUPERVISED |= {"no-model": "No model", "uboco-untrained": "UBoCo, untrained", "uboco": "UBoCo"}
SUPERVISED = {name: name for name in ("BMN", "BMN-StartEnd", "TCN-TAPOS", "TCN", "PC")}
SUPERVISED |= {"sboco": "SBoCo"}
PARSERS = {
    "uboco-threshold": "Thresholding",
    "uboco-maxima": "Local maxima",
    "uboco-unpadded": "RTP without zero padding",
    "uboco": "RTP",
}
MODELS = {
    "uboco": "No supervision, no decoder",
    "sboco-rtp": "Supervision, no decoder",
    "sboco": "Supervision and decoder",
}
LOSSES = {"sboco-bce": "BCE", "sboco": "BCE and BoCo"}

TABLES = {
    "1": ("Boundary detection without and with labels", EVEN | UNSUPERVISED | SUPERVISED),
    "2": ("Parsers of UBoCo's similarity matrix", PARSERS | EVEN),
    "3": ("The effect of supervision and of the decoder", MODELS | EVEN),
    "4": ("The effect of the BoCo loss on SBoCo", LOSSES | EVEN),
}
"""Each table's title, and its labels by variant. A key that is no variant is only quoted."""

MARKS = "Red lines are detections, and numbers their levels in RTP. Triangles are true boundaries."
FIGURES = {
    "3": (
        f"UBoCo's similarity matrix of a test excerpt, before and after self-training. {MARKS}",
        {"uboco-untrained": "Before training", "uboco": "After self-training"},
    ),
    "7": (
        "UBoCo's F1 on the test recordings after each epoch of self-training, beside evenly spaced "
        "guesses. A band is one standard deviation over splits and seeds. The curve chooses "
        "nothing: the last epoch is kept.",
        {"uboco": "UBoCo", **EVEN},
    ),
    "8": (f"Recursive parsing of a test excerpt, level by level. {MARKS}", {"uboco": "UBoCo"}),
    "9": (
        f"SBoCo's similarity matrix of a test excerpt, without and with the BoCo loss. {MARKS}",
        LOSSES,
    ),
}
CLIPS = "kinetics-gebd-clips"
"""The page that lists missing and broken clips."""


def products(planner: Planner) -> Iterator[Product]:
    blocks = probed(planner.config.boundaries.datasets)
    shards = tuple(run for name, _ in blocks if name in KINETICS for run in planner.features(name))
    for kind, declared in (("table", TABLES), ("figure", FIGURES)) if blocks else ():
        for number, (title, labels) in declared.items():
            rows = [Row(v, text, None, True, v in BOUNDARY_VARIANTS) for v, text in labels.items()]
            layout = Layout(f"uboco-{number}", title, blocks, rows, number)
            maker, runs = f"{__name__}.{kind}s:{kind}", layout.runs(planner)
            if kind == "table":
                yield Product("table", layout.name, title, maker, layout, runs + shards)
            else:
                yield Product("figure", layout.name, title, maker, layout, runs, reads_files=True)
    if shards:
        caption = "The clips of Kinetics-GEBD that are missing or broken."
        yield Product("page", CLIPS, caption, f"{__name__}.tables:clips_page", layout, shards)


def headline(config: Config, dataset: str) -> tuple[str, str]:
    """The key and heading of a dataset's main score. 5% of a long recording is too lenient."""
    if dataset in KINETICS:
        return "boundary_f1", "F1@0.05"
    return "boundary_f1_frames", f"F1 within {config.boundaries.frames} frames"

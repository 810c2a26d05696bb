"""Write the tables of results in the README and the manual: python -m docs.make_results

Each stands between `<!-- ledger: NAME -->` and `<!-- end -->`, and comes from the open ledger.
"""

import re
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import yaml
from snakemake.utils import update_config

from boutline.core.files import write_text
from boutline.metrics.conclusions import CONCLUSIONS
from docs.make_settings import table
from workflow_scripts.engine.plan import Plan
from workflow_scripts.papers.layout import Gain, Row, title_of_row
from workflow_scripts.papers.open_benchmark import BASELINES, BOUTLINE
from workflow_scripts.papers.results import Results
from workflow_scripts.papers.uboco import EVEN

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
DATASETS = {"salads-accel": "Making salads, from accelerometers", "rats": "Two rats, from pose"}
METRICS = {"f1_50": "F1@50", "accuracy": "Acc"}
FEWEST = {"salads-accel": 5, "rats": 5, "mouse-nor": 5, "finch": 3}
"""The labelled share that is three recordings."""
FOCUS = {"rats": "aggression"}
"""The behaviour whose conclusions are shown, in place of the mean over all."""
DECODED_FOREST = Row("forest", decoded=True)
CLIPS = {
    "rats": [Row("random-clips"), Row("first-clips"), Row("clips"), Row("quick-clips")],
    "salads-accel": [Row("random-moments"), Row("first-moments"), Row("moments")],
}
CLAIMS = {
    "SMC-NCA beats supervised training (V)": ("smc-nca", "supervised", 5),
    "The same, without the window augmentation": ("smc-nca", "unaugmented", 5),
    "SMC-NCA beats ICC (VIII, XII)": ("smc-nca", "icc", 5),
    "NCA helps (VI)": ("smc-nca", "no-nca", 5),
    "SMC's features beat ICC's, both at full length": ("smc-full", "icc-full", None),
    "Positives by I beat those by clusters, with negatives aa (II)": ("aa", "clustered-aa", None),
    "The same with negatives ap (II)": ("ap", "clustered-ap", None),
    "Three kinds of negatives beat aa alone (II)": ("static", "aa", None),
    "Dynamic clustering helps (II)": ("smc", "static", None),
    "One linear layer beats three as the extractor (IV)": ("smc", "mlp-3", None),
    "One linear layer beats one convolution (IV)": ("smc", "conv-1", None),
}
BOUNDARIES = {
    "mean-spacing": EVEN["mean-spacing"],
    "no-model": "`boutline boundaries`, with no model",
    "uboco-untrained": "UBoCo, untrained",
    "uboco": "UBoCo",
    "uboco-maxima": "UBoCo, with local maxima in place of RTP",
    "uboco-unpadded": "UBoCo, without RTP's zero padding",
    "sboco-rtp": "SBoCo, without its decoder",
    "sboco-bce": "SBoCo, without the BoCo loss",
    "sboco": "SBoCo",
}


def open_benchmark(**changes: int) -> Results:
    files = (ROOT / "config.yaml", ROOT / "configs/open.yaml")
    config, overlay = (yaml.safe_load(file.read_text(encoding="utf-8")) for file in files)
    update_config(config, overlay)
    with chdir(ROOT):
        plan = Plan(config | changes)
    return Results(plan.planner, plan.ledger)


def headline(first: Results) -> dict[str, str]:
    """From the first selection, which every method has."""

    def was_run(dataset: str, row: Row, share: int = 5) -> bool:
        return bool(first.planner.runs(row.cell((dataset, share))))

    def mean(dataset: str, row: Row, metric: str, share: int = 5) -> float:
        return first.value((dataset, share), row, metric).mean

    def over_the_best(dataset: str, metric: str, share: int = 5) -> str:
        rivals = (row for row in BASELINES if was_run(dataset, row, share))
        best = max(rivals, key=lambda row: mean(dataset, row, metric, share))
        gain = first.value((dataset, share), Gain(BOUTLINE, best), metric)
        return f"{gain} over {title_of_row(first.config, best)}"

    def scores(row: Row) -> list[str]:
        return [
            " / ".join(f"{mean(d, row, m):.1f}" for m in METRICS) if was_run(d, row) else "not run"
            for d in DATASETS
        ]

    def lines(rows: list[Row]) -> list[tuple[str, ...]]:
        return [(title_of_row(first.config, row), *scores(row)) for row in rows]

    heading = "F1@50 / accuracy", *DATASETS.values()
    return {
        "headline": table(heading, lines([BOUTLINE, *(row for row in BASELINES if row.decoded)])),
        "baselines": table(heading, lines([BOUTLINE, *BASELINES])),
        "gain": table(
            ("Boutline's gain over the best of all", *METRICS.values()),
            [(f"`{d}`", *(over_the_best(d, metric) for metric in METRICS)) for d in DATASETS],
        ),
        "more-labels": table(
            ("Dataset", "Labelled", *METRICS.values()),
            [
                (f"`{d}`", f"{share}%", *(over_the_best(d, metric, share) for metric in METRICS))
                for d in DATASETS
                for share in (10, 40, 100)
            ],
        ),
    }


def tables(results: Results) -> dict[str, str]:
    def shown(dataset: str, fraction: int | None, row: Row | Gain, metric: str = "f1_50") -> str:
        """A mean, or a gain with its interval. It is empty if the benchmark has no such runs."""
        block = dataset, fraction
        runs = [run for each in row.sources for run in results.planner.runs(each.cell(block))]
        if not all(map(results.ledger.find, runs)):
            return ""
        value = results.value(block, row, metric)
        return str(replace(value, spread=None)) if value else ""

    def concluded(dataset: str, fraction: int | None, row: Row | Gain) -> list[str]:
        block, focus = (dataset, fraction), FOCUS.get(dataset)
        values = [results.value(block, row, key) for key in METRICS]
        values += [results.value(block, row, key, focus) for key in CONCLUSIONS]
        return [str(replace(value, spread=None)) for value in values]

    def title(row: Row) -> str:
        return title_of_row(results.config, row)

    columns = [(d, m) for d in DATASETS for m in METRICS]
    headings = [f"`{dataset}` {METRICS[metric]}" for dataset, metric in columns]
    parts = [
        Row(name) for name in ("no-decoding", "no-script", "no-rounds", "no-trees", "no-close-up")
    ]
    scores = [(d, m) for d in ("salads-accel", "gtea-cnn") for m in ("f1_frames", "f1")]
    names = {"f1_frames": "F1 within 5 frames", "f1": "F1@0.05"}
    return {
        "conclusions": table(
            ("Dataset", "Labelled", "Method", *METRICS.values(), *CONCLUSIONS.values()),
            [
                (f"`{d}`", "all" if share == 100 else "3", title(row), *concluded(d, share, row))
                for d, fewest in FEWEST.items()
                for share, row in ((fewest, DECODED_FOREST), (fewest, BOUTLINE), (100, BOUTLINE))
            ],
        ),
        "clips": table(
            ("Dataset", "Labels", *METRICS.values(), *CONCLUSIONS.values()),
            [
                (
                    f"`{d}`",
                    title(row) if isinstance(row, Row) else row.label,
                    *concluded(d, None, row),
                )
                for d, (random, *others) in CLIPS.items()
                for row in (
                    random,
                    *(r for o in others for r in (o, Gain(o, random, "... less random"))),
                )
            ],
        ),
        "parts": table(
            ("Boutline", *headings),
            [(title(p), *(shown(d, 5, Gain(p, BOUTLINE), m) for d, m in columns)) for p in parts],
        ),
        "claims": table(
            ("Claim, and the paper's table", *(f"`{dataset}`" for dataset in DATASETS)),
            [
                (claim, *(shown(d, share, Gain(Row(ours), Row(base))) for d in DATASETS))
                for claim, (ours, base, share) in CLAIMS.items()
            ],
        ),
        "boundaries": table(
            ("", *(f"`{dataset}` {names[metric]}" for dataset, metric in scores)),
            [
                (
                    text,
                    *(shown(d, None, Row(v, boundaries=True), f"boundary_{m}") for d, m in scores),
                )
                for v, text in BOUNDARIES.items()
            ],
        ),
    }


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    made = tables(open_benchmark()) | headline(open_benchmark(selections=1))
    block = re.compile(r"(<!-- ledger: (\S+) -->\n).*?(<!-- end -->)", re.S)
    return {
        page: block.sub(
            lambda found: f"{found[1]}{made[found[2]]}\n{found[3]}", page.read_text("utf-8")
        )
        for page in PAGES
    }


if __name__ == "__main__":
    for page, text in pages().items():
        write_text(page, text)

"""UBoCo's tables, which have our columns for each dataset and then the paper's."""

from collections.abc import Iterator, Sequence

from boutline.data.benchmarks.kinetics import PARTS
from workflow_scripts.datasets import not_run, title_of
from workflow_scripts.engine.config import KINETICS
from workflow_scripts.engine.runs import Run
from workflow_scripts.papers.layout import Layout
from workflow_scripts.papers.rendering import Table, as_markdown, footer
from workflow_scripts.papers.results import Results
from workflow_scripts.papers.tables import Heading, build_table
from workflow_scripts.papers.uboco import CLIPS, EVEN, SUPERVISED, headline

LABELS = {"1": ["Supervision", "Method"], "2": ["Parser"], "3": ["Model"], "4": ["Loss"]}
RELATIVE = {"boundary_f1": "F1@0.05", "boundary_average_f1": "Average F1"}
NOTES = {
    "1": "No model is the command boutline boundaries with no options.",
    "2": "All four parse the same network's matrices. The first two take their threshold from "
    "the labels of some training recordings; RTP uses no label.",
}


def table(layout: Layout, results: Results) -> Table:
    """Table 1 has every measure. Tables 3 and 4 have each row's gain over the first."""
    config, number, lines, columns = results.config, str(layout.printed), [], []
    first = layout.rows[0]
    for row in (each.sources[0] for each in layout.rows):
        group = "Supervised" if row.variant in SUPERVISED else "Unsupervised"
        labels = ["Baseline" if row.variant in EVEN else group, row.label]
        no_gain = {"gains": False} if row.variant in EVEN else {}
        lines.append(Heading(labels[-len(LABELS[number]) :], {"row": row, **no_gain}))
    places = [(name, "ours", "") for name, _ in layout.blocks]
    for name, source, mark in places + [(name, "quoted", " (quoted)") for name in KINETICS]:
        fixes = {"dataset": name, "source": source, "printed": ("uboco", number, name)}
        title, measures = title_of(config, name), dict([headline(config, name)])
        for metric, measure in (measures | RELATIVE if number == "1" else measures).items():
            columns.append(
                Heading([f"{title} {measure}{mark}"], fixes := fixes | {"metric": metric})
            )
        if number in ("3", "4"):
            columns.append(Heading([f"{title} gain{mark}"], fixes | {"over": first}))
    title = f"UBoCo, Table {number}: {layout.title}"
    return build_table(results, title, LABELS[number], lines, columns, [*_notes(layout, results)])


def _notes(layout: Layout, results: Results) -> Iterator[str]:
    config, options = results.config, results.config.boundaries
    yield from filter(None, [NOTES.get(str(layout.printed)), *results.cautions(layout)])
    changes = ", ".join(f"{key} = {value}" for key, value in options.settings.items())
    yield (
        f"Networks of the {options.preset} preset{changes and ', with ' + changes}. "
        "Scores are in percent; ± is the standard deviation over splits and seeds. "
        "A gain is taken run by run, and has its 95% t interval in brackets. "
        "No test label steered training, an epoch or a threshold."
    )
    yield "The mean rate is that of the true boundaries in the training recordings."
    for name, _ in layout.blocks:
        if reason := not_run(config, name):
            yield reason
        elif name in KINETICS:
            yield (
                f"{title_of(config, name)}: {_tally(results.planner.features(name))}. Scores cover "
                f"the val clips that were read; {CLIPS}.md lists the others."
            )
        else:
            splits = ", ".join(map(str, config.datasets[name].splits))
            title = title_of(config, name)
            yield f"{title}: every change of label is a boundary. Splits: {splits}."
    yield "Quoted columns are the paper's, on Kinetics-GEBD."


def clips_page(layout: Layout, results: Results) -> str:
    """Each clip of Kinetics-GEBD that gave no features, with the cause."""
    sections = []
    for name, _ in layout.blocks:
        if name in KINETICS and (shards := results.planner.features(name)):
            parts = [item for shard in shards for item in shard.result().items()]
            rows: list[tuple] = [
                (part, clip, "missing") for part, index in parts for clip in index["missing"]
            ]
            rows += [(part, *broken) for part, index in parts for broken in index["broken"].items()]
            title, header = f"{KINETICS[name]}: {_tally(shards)}", ("Part", "Video", "Cause")
            sections.append(
                as_markdown(Table(title, header, sorted(rows), 3), footer(results.config))
            )
    return "\n".join(sections)


def _tally(shards: Sequence[Run]) -> str:
    """How many annotated clips were read, missing and broken."""
    indices, sentences = [shard.result() for shard in shards], []
    for part in PARTS:
        counts = [sum(len(i[part][key]) for i in indices) for key in ("clips", "missing", "broken")]
        text = "{1:,} of {0:,} {4} clips read ({2:,} missing, {3:,} broken)"
        sentences.append(text.format(sum(counts), *counts, part))
    return "; ".join(sentences)

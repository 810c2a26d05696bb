"""Tables of what a study would conclude from each method's labels, behaviour by behaviour."""

import json

from boutline.metrics.conclusions import CONCLUSIONS
from boutline.metrics.segments import METRICS
from workflow_scripts.datasets import title_of
from workflow_scripts.papers.layout import Layout, title_of_row
from workflow_scripts.papers.rendering import Table
from workflow_scripts.papers.results import Results
from workflow_scripts.papers.tables import Heading, build_table

MEANING = (
    "A behaviour's time and number of bouts are off by this share of the annotated total. r is the "
    "correlation of its share of time over the test recordings. g kept is the share of Hedges' g "
    "that is left between the halves of those recordings that truly have the least and the most. "
    "The line 'all' has the mean over the behaviours. A run from before these were recorded is "
    "left out."
)


def table(layout: Layout, results: Results) -> Table:
    config, lines = results.config, []
    for dataset, fraction in layout.blocks:
        for row in layout.rows:
            runs = [results.scores(source.cell((dataset, fraction))) for source in row.sources]
            if not all(runs):
                continue
            names = dict.fromkeys(
                n for run in runs[0] for n in json.loads(run.get("behaviours", "{}"))
            )
            labels = [title_of(config, dataset), f"{fraction}%" if fraction else "clips"]
            fixes = {"dataset": dataset, "fraction": fraction, "row": row}
            for name in (None, *(names if len(row.sources) == 1 else ())):
                heading = [*labels, title_of_row(config, row), name or "all"]
                lines.append(Heading(heading, fixes | {"behaviour": name}))
    titles = {key: METRICS[key] for key in ("f1_50", "accuracy")} | CONCLUSIONS | {"runs": "Runs"}
    columns = [Heading([title], {"metric": metric}) for metric, title in titles.items()]
    header, notes = ["Dataset", "Labelled", "Method", "Behaviour"], results.notes(layout)
    return build_table(results, layout.title, header, lines, columns, [MEANING, *notes])

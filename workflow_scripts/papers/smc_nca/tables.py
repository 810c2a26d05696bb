"""The tables of SMC-NCA that show more than our scores: settings, and the printed figures."""

from collections.abc import Sequence

from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.metrics.segments import METRICS
from boutline.segmentation.methods.smc_nca import SmcNcaSettings
from workflow_scripts.datasets import title_of
from workflow_scripts.engine.planner import Cell, Planner
from workflow_scripts.papers.layout import Layout, Row, title_of_row
from workflow_scripts.papers.quoted import quoted, quotes
from workflow_scripts.papers.rendering import Entry, Table, as_markdown, bullets, footer
from workflow_scripts.papers.results import Results
from workflow_scripts.papers.tables import METRIC_COLUMNS, Heading, build_table

BENCHMARKS = {"50salads": "50Salads", "gtea": "GTEA", "breakfast": "Breakfast"}
I3D_WIDTH = 2048
SETTINGS_NOTES = (
    "T is the temporal network, S the semantic one, G the NCA unit and C the classifier.",
    "Stage 1 starts at these rates. Stage 2 runs between its iterations.",
    "Epochs are per iteration. Where they read auto, they follow from the amount of data.",
)
SUPERVISION_NOTES = (
    "Quoted rows are as Table IX of the SMC-NCA paper prints them, under their authors' protocols. "
    "They stand only under the dataset that they were measured on.",
    "Accuracy counts every class. Table VIII gives the numbers of labelled recordings.",
)
REPRODUCTION = "SMC-NCA, reproduced"
REPRODUCTION_NOTES = (
    "Quoted rows are as the paper (Zhou et al.) prints them, but their gains are computed here.",
    "A difference is our mean less the printed figure.",
    "The authors' code trains on the test videos and chooses checkpoints by them. Expect strict "
    "scores to be lower than the printed ones.",
    "A stand-in is not the data that the paper measured on, so no printed figure is set beside it.",
)


def printed_as(planner: Planner, dataset: str) -> tuple[str | None, str]:
    """The paper's dataset that this one is, and its heading. Other features make a stand-in."""
    entry, title = planner.config.datasets[dataset], title_of(planner.config, dataset)
    name = {"official": entry.options.get("part"), "folder": dataset}.get(entry.source)
    folders = [run.folder for run in planner.features(dataset) if run.finished()]
    i3d = all(PreparedFolder.open(folder).recipe.width == I3D_WIDTH for folder in folders)
    is_printed = name == "pdmb" or (name in BENCHMARKS and i3d)
    return (name, title) if is_printed else (None, f"{title} (stand-in)")


def settings_table(layout: Layout, results: Results) -> Table:
    rows: list[list[Entry]] = []
    for dataset, _ in layout.blocks:
        settings = results.planner.settings(SmcNcaSettings, Cell(dataset, "smc-nca"))
        pretrain, classify, refine = settings.pretrain, settings.classify, settings.refine
        for name, stage, rate, iterations in (
            ("Pre-training: T, S", pretrain, pretrain.rate, 1),
            ("Stage 1: C", classify, classify.head_rate, classify.iterations),
            ("Stage 1: T, G, S", classify, classify.rate, classify.iterations),
            ("Stage 2: T, G, S", refine, refine.rate, classify.iterations - 1),
        ):
            epochs = settings.scaled(stage.epochs) if stage.epochs else "auto"
            values = rate, settings.weight_decay, epochs, stage.batch, iterations
            rows.append([title_of(results.config, dataset), name, *values])
    header = "Dataset", "Stage", "Learning rate", "Weight decay", "Epochs", "Batch", "Iterations"
    return Table(layout.title, header, rows, 2, SETTINGS_NOTES)


def supervision_table(layout: Layout, results: Results) -> Table:
    """Table IX: our accuracy, among the figures that the paper prints for other methods."""
    config, lines = results.config, []
    places = [(name, *printed_as(results.planner, name)) for name in config.benchmarks]
    covered = {printed for _, printed, _ in places}
    places += [("", name, title) for name, title in BENCHMARKS.items() if name not in covered]
    columns = [
        Heading(
            [title], {"dataset": name, "metric": "accuracy", "printed": ("smc-nca", "IX", printed)}
        )
        for name, printed, title in places
    ]
    for method, share in dict.fromkeys(key[1:3] for key in quotes("smc-nca", "IX")):
        if method not in ("icc", "smc-nca"):
            labels = "Full" if share == 100 else "Weak", f"{share}%" if share else "timestamps"
            fixes = {"row": Row(method), "fraction": share, "source": "quoted"}
            lines.append(Heading([*labels, f"{method} (quoted)"], fixes))
    for share in sorted({share for _, share in layout.blocks if share}, reverse=True):
        for row in layout.rows:
            labels = "Full" if share == 100 else "Semi", f"{share}%"
            lines.append(
                Heading([*labels, title_of_row(config, row)], {"row": row, "fraction": share})
            )
    lines.sort(key=lambda line: ["Full", "Weak", "Semi"].index(str(line.labels[0])))
    notes = [
        *SUPERVISION_NOTES,
        *(n for n in results.notes(layout) if not n.startswith("Left out")),
    ]
    names = "Supervision", "Labelled", "Method"
    constants = {"Protocol of the rows not quoted": str(config.protocol)}
    return build_table(results, layout.title, names, lines, columns, notes, constants)


def reproduction_table(layouts: Sequence[Layout], results: Results) -> Table:
    tables = [
        (layout.name.removeprefix("smc-nca-"), _beside_the_paper(layout, results))
        for layout in layouts
    ]
    rows = [[number, *row] for number, table in tables for row in table.rows]
    notes = dict.fromkeys([*REPRODUCTION_NOTES, *(n for _, table in tables for n in table.notes)])
    return Table(REPRODUCTION, ["Table", *tables[0][1].header], rows, 5, list(notes))


def reproduction_page(layouts: Sequence[Layout], results: Results) -> str:
    opening = f"# {REPRODUCTION}\n\n{bullets([*footer(results.config), *REPRODUCTION_NOTES])}\n"
    return "\n".join([opening, *(as_markdown(_beside_the_paper(t, results)) for t in layouts)])


def _beside_the_paper(layout: Layout, results: Results) -> Table:
    """Each of our rows, then the printed one, and then their difference."""
    (protocol,), lines = results.protocols(layout), []
    sources = {
        "ours": f"Ours ({protocol})",
        "quoted": "Printed (quoted)",
        "difference": "Difference",
    }
    for dataset, fraction in layout.blocks:
        name, title = printed_as(results.planner, dataset)
        printed = "smc-nca", str(layout.printed), name
        for row in layout.rows:
            is_quoted = any(quoted(*printed, row, fraction, metric) for metric in METRICS)
            is_run = results.value((dataset, fraction), row, "accuracy") is not None
            labels = (
                title,
                f"{fraction}%" if fraction else "probe",
                title_of_row(results.config, row),
            )
            fixes = {"dataset": dataset, "fraction": fraction, "row": row, "printed": printed}
            for source in list(sources)[: 2 + is_run if is_quoted else 1]:
                lines.append(Heading([*labels, sources[source]], {**fixes, "source": source}))
    names = "Dataset", "Labelled", "Method", "Source"
    return build_table(results, layout.title, names, lines, METRIC_COLUMNS, results.notes(layout))

"""What each table shows: its rows, and the datasets and fractions that they are repeated for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from workflow_scripts.cells import Cell
from workflow_scripts.config import Config, Protocol

Block = tuple[str, int | None]
"""A dataset and a labelled share in percent, which is None under the probe."""


@dataclass(frozen=True)
class Row:
    variant: str
    label: str | None = None
    """None for the variant's title."""
    protocol: Protocol | None = None
    """None for the experiment's own."""

    @property
    def sources(self) -> tuple["Row", ...]:
        return (self,)

    def cell(self, block: Block) -> Cell:
        return Cell(block[0], self.variant, block[1], self.protocol)


@dataclass(frozen=True)
class Gain:
    """One row less another, run by run on the same splits and selections."""

    of: Row
    over: Row
    label: str = "Gain"

    @property
    def sources(self) -> tuple[Row, ...]:
        return self.of, self.over


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    blocks: Sequence[Block]
    rows: Sequence[Row | Gain]
    printed: str | None = None
    """The number of the paper's table that holds the same cells."""
    notes: Sequence[str] = ()
    metric: str = "accuracy"
    """What a chart by the share of labels shows."""

    def cells(self) -> list[Cell]:
        rows = dict.fromkeys(source for row in self.rows for source in row.sources)
        return [row.cell(block) for block in self.blocks for row in rows]


SUPERVISED, ICC, OURS = Row("supervised"), Row("icc"), Row("smc-nca")
BOUTLINE, FOREST = Row("boutline"), Row("forest")
NO_NCA, WITH_NCA = Row("no-nca"), Row("smc-nca", "with NCA")
INPUT, ICC_PROBE, SMC = Row("input"), Row("icc-probe"), Row("smc")
NEGATIVES = (
    Row("aa", "Negatives aa"),
    Row("ap", "Negatives ap"),
    Row("aa-ap", "Negatives aa + ap"),
    Row("static", "Negatives aa + ap + pp"),
)
DYNAMIC = Row("smc", "All three, dynamic clustering")
COMPONENTS = (
    Row("clustered-aa", "Negatives aa, positives by M_in"),
    Row("clustered-ap", "Negatives ap, positives by M_in"),
    *NEGATIVES,
    DYNAMIC,
)
EXTRACTORS = (
    Row("smc", "MLP (1 layer)"),
    Row("mlp-3", "MLP (3 layers)"),
    Row("mlp-5", "MLP (5 layers)"),
    Row("conv-1", "Conv1d (1 layer)"),
    Row("conv-3", "Conv1d (3 layers)"),
    Row("conv-5", "Conv1d (5 layers)"),
)
TERMS = (
    "Negative pairs are semantic with semantic (aa), semantic with temporal (ap) or temporal with "
    "temporal (pp). Unless stated, positives are by I and only the input is clustered."
)


def fractions_of(config: Config, dataset: str, fractions: Sequence[int]) -> list[int]:
    """Those of `fractions` that the dataset is run at, in rising order."""
    allowed = config.datasets[dataset].fractions
    return sorted({f for f in fractions if not allowed or f in allowed})


def variant_notes(config: Config, layout: Layout) -> list[str]:
    notes = (config.variants[cell.variant].note for cell in layout.cells())
    return list(dict.fromkeys(filter(None, notes)))


def left_out(config: Config, cell: Cell) -> tuple[int, ...]:
    """The fractions that the cell's variant is limited to, if the cell's is not among them."""
    only = config.variants[cell.variant].fractions or ()
    return () if cell.fraction in (None, *only) else only


def title_of_row(config: Config, row: Row | Gain) -> str:
    if isinstance(row, Gain):
        return row.label
    return row.label or config.variants[row.variant].title or row.variant


@dataclass(frozen=True)
class Place:
    """Datasets of the config that take a place in the paper, and their labelled shares."""

    config: Config
    datasets: Sequence[str]
    fractions: Sequence[int]

    @classmethod
    def benchmarks(cls, config: Config) -> "Place":
        return cls(config, config.benchmarks, config.fractions)

    @classmethod
    def behaviour(cls, config: Config) -> "Place":
        return cls(
            config, [config.behaviour] if config.behaviour else [], config.behaviour_fractions
        )

    def __getitem__(self, part: slice) -> "Place":
        return replace(self, datasets=self.datasets[part])

    def probed(self) -> list[Block]:
        return [(dataset, None) for dataset in self.datasets]

    def labelled(self, most: int | None = None) -> list[Block]:
        """Each dataset at its `most` smallest fractions."""
        return [
            (dataset, fraction)
            for dataset in self.datasets
            for fraction in fractions_of(self.config, dataset, self.fractions)[:most]
        ]


def table_layouts(config: Config) -> dict[str, Layout]:
    """Every table of scores that the config has a dataset and the variants for."""
    paper = list(_paper(config))
    named = {row.variant for table in paper for row in table.rows if isinstance(row, Row)}
    named |= {name for name, variant in config.variants.items() if variant.method == "boutline"}
    further = _further(config, [name for name in config.variants if name not in named])
    found = {}
    for table in (*paper, *_own(config), *further):
        rows = [r for r in table.rows if all(s.variant in config.variants for s in r.sources)]
        if rows and table.blocks:
            found[table.name] = replace(table, rows=rows)
    return found


def _paper(config: Config) -> Iterator[Layout]:
    def table(number: str, title: str, blocks: list[Block], *rows: Row | Gain) -> Layout:
        notes = [TERMS] if DYNAMIC in rows else []
        return Layout(f"smc-nca-{number}", f"Table {number}. {title}", blocks, rows, number, notes)

    def pair(base: Row, ours: Row) -> tuple[Row | Gain, ...]:
        return base, ours, Gain(ours, base)

    main, animals = Place.benchmarks(config), Place.behaviour(config)
    probes = INPUT, ICC_PROBE, SMC, Gain(SMC, ICC_PROBE, "Gain over ICC")
    consistency = Row("fixmatch"), Row("unimatch"), OURS
    # fmt: off
    yield table("II", "The parts of SMC", main[:2].probed(), *COMPONENTS)
    yield table("III", "Negatives and dynamic clustering", main[2:].probed(), *NEGATIVES, DYNAMIC)
    yield table("IV", "Semantic feature extractors", main[:1].probed(), *EXTRACTORS)
    yield table("V", "SMC-NCA and supervised training on the same labels",
                main.labelled(), *pair(SUPERVISED, OURS))
    yield table("VI", "The NCA unit", main.labelled(1), *pair(NO_NCA, WITH_NCA))
    yield table("VII", "Representations learnt without labels", main.probed(), *probes)
    yield table("VIII", "SMC-NCA and ICC", main.labelled(), *pair(ICC, OURS))
    yield table("X", "Other semi-supervised methods", main[:2].labelled(1), *consistency)
    yield table("XI", "SMC and ICC on animal behaviour", animals.probed(), *pair(ICC_PROBE, SMC))
    yield table("XII", "SMC-NCA and ICC on animal behaviour", animals.labelled(), *pair(ICC, OURS))
    yield table("S1", "SMC and SCVRL's shuffled negatives", main.probed(), Row("scvrl"), SMC)
    yield table("S3", "The parts of SMC on animal behaviour", animals.probed(), *COMPONENTS)
    yield table("S4", "The NCA unit on animal behaviour",
                animals.labelled(1), *pair(NO_NCA, WITH_NCA))
    # fmt: on

    published = pair(replace(ICC, protocol="published"), replace(OURS, protocol="published"))
    title = "Table VIII under the published protocol"
    yield Layout("smc-nca-VIII-published", title, main.labelled(), published, "VIII")

    worth: list[Row | Gain] = []
    for variant, name in (("icc", "ICC"), ("smc-nca", "SMC-NCA")):
        strict = Row(variant, f"{name}, strict", "strict")
        leaky = Row(variant, f"{name}, published", "published")
        worth += strict, leaky, Gain(leaky, strict, f"Worth to {name}")
    title = "What the test videos were worth in Table VIII"
    yield Layout("smc-nca-VIII-test-videos", title, main.labelled(), worth)


def _difference(config: Config, of: Row, over: Row) -> Gain:
    return Gain(of, over, f"{title_of_row(config, of)} − {title_of_row(config, over)}")


def _own(config: Config) -> Iterator[Layout]:
    """Our method against the others and against itself, and the paper's claims as differences."""
    main, animals = Place.benchmarks(config), Place.behaviour(config)
    if BOUTLINE.variant in config.variants:
        rivals = [row for row in (SUPERVISED, FOREST, ICC, OURS) if row.variant in config.variants]
        gains = [_difference(config, BOUTLINE, row) for row in rivals]
        blocks = list(dict.fromkeys(main.labelled() + animals.labelled()))
        title = "Boutline and the other methods on the same labels"
        yield Layout("boutline", title, blocks, [*rivals, BOUTLINE, *gains])

        family = [Row(name) for name, own in config.variants.items() if own.method == "boutline"]
        if parts := [row for row in family if row != BOUTLINE]:
            changes = [Gain(row, BOUTLINE, title_of_row(config, row)) for row in parts]
            blocks = list(dict.fromkeys(main.labelled(1) + animals.labelled(1)))
            title = "Boutline, and the change without each of its parts"
            yield Layout("boutline-ablation", title, blocks, [BOUTLINE, *changes])

    claims = [
        Gain(SMC, INPUT, "SMC − input features"),
        Gain(SMC, ICC_PROBE, "SMC − ICC"),
        Gain(Row("aa"), Row("clustered-aa"), "Positives by I − by M_in, with negatives aa"),
        Gain(Row("ap"), Row("clustered-ap"), "Positives by I − by M_in, with negatives ap"),
        Gain(Row("static"), Row("aa"), "Negatives aa + ap + pp − aa alone"),
        Gain(SMC, Row("static"), "Dynamic − static clustering"),
        *(Gain(SMC, row, f"MLP (1 layer) − {row.label}") for row in EXTRACTORS[1:]),
    ]
    title = "Tables II, IV and VII as paired differences"
    yield Layout("smc-nca-differences", title, main[:1].probed(), claims, notes=[TERMS])


def _further(config: Config, variants: Sequence[str]) -> Iterator[Layout]:
    """The variants that no other table names, beside those that they compete with."""

    def compared(own: list[Row], *bases: Row) -> list[Row | Gain]:
        present = [base for base in bases if base.variant in config.variants]
        gains = [_difference(config, row, base) for row in own for base in present]
        return [*present, *own, *gains] if own else []

    main, animals = Place.benchmarks(config), Place.behaviour(config)
    methods = [Row(name) for name in variants if config.variants[name].method]
    blocks = list(dict.fromkeys(main.labelled() + animals.labelled()))
    yield Layout("methods", "Further methods", blocks, compared(methods, SUPERVISED, OURS))
    probed = [Row(name) for name in variants if not config.variants[name].method]
    blocks = list(dict.fromkeys(main.probed() + animals.probed()))
    yield Layout("pretrainings", "Further pre-trainings", blocks, compared(probed, INPUT, SMC))


def figure_layouts(config: Config) -> dict[str, Layout]:
    """The cells behind each figure of scores or artefacts. Its title is its caption."""
    main, probes = Place.benchmarks(config), (INPUT, ICC_PROBE, SMC)
    embedding = "t-SNE of the first split's test steps, as input and as ICC and SMC represent them."
    figures: dict[str, tuple[str, list[Block], Sequence[Row]]] = {
        "1c": ("The linear probe on the input, on ICC and on SMC.", main[:1].probed(), probes),
        "4": (
            "The linear probe during pre-training with each choice of negative terms.",
            main[:1].probed(),
            NEGATIVES,
        ),
        "5": (
            "One test recording, segmented without and with the NCA unit.",
            main[:2].labelled(1),
            (NO_NCA, WITH_NCA),
        ),
        "6": (embedding, main[:1].probed(), probes),
        "7": ("Accuracy by the share of labels.", main.labelled(), (SUPERVISED, ICC, OURS)),
        "S1": (embedding, main[1:2].probed(), probes),
    }
    both, rivals = [main[:1], Place.behaviour(config)], (SUPERVISED, OURS, BOUTLINE)
    layouts = [
        *(Layout(f"smc-nca-{n}", f"Figure {n}. {own[0]}", *own[1:]) for n, own in figures.items()),
        Layout(
            "boutline-ribbons",
            "One test recording, as each method cuts it from the fewest labels.",
            [block for place in both for block in place.labelled(1)],
            rivals,
        ),
        Layout(
            "boutline-labels",
            "F1@50 by the share of labels.",
            list(dict.fromkeys(block for place in both for block in place.labelled())),
            rivals,
            metric="f1_50",
        ),
    ]
    return {
        layout.name: layout
        for layout in layouts
        if layout.blocks and all(r.variant in config.variants for r in layout.cells())
    }


def supervision_layout(config: Config) -> Layout:
    """Our rows of Table IX. Its others are quoted."""
    rows = [row for row in (ICC, OURS) if row.variant in config.variants]
    title = "Table IX. Accuracy under each kind of supervision"
    return Layout("smc-nca-IX", title, Place.benchmarks(config).labelled(), rows, "IX")


def reproduced(config: Config) -> list[Layout]:
    """The tables of the reproduction report. Where `only` names some of them, just those."""
    printed = [table for table in table_layouts(config).values() if table.printed]
    return [table for table in printed if f"table-{table.name}" in (config.only or ())] or printed

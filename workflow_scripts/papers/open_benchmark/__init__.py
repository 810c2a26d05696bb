"""Beyond the papers: our method among the others, the papers' claims, and users' own variants."""

from collections.abc import Iterator
from dataclasses import replace

from workflow_scripts.engine.config import Config
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import Product
from workflow_scripts.papers import smc_nca
from workflow_scripts.papers.layout import (
    Block,
    Gain,
    Layout,
    Row,
    available,
    figure_products,
    labelled,
    probed,
    table_products,
    title_of_row,
)
from workflow_scripts.papers.smc_nca import ICC, ICC_PROBE, INPUT, SMC, SMC_NCA, SUPERVISED

BOUTLINE, FOREST = Row("boutline"), Row("forest")
BASELINES = tuple(
    replace(row, decoded=decoded)
    for row in (SUPERVISED, FOREST, ICC, SMC_NCA)
    for decoded in (False, True)
)
"""Each is scored plain, and again with the decoder that our method has."""
CLAIMS = (
    Gain(SMC, INPUT, "SMC − input features"),
    Gain(SMC, ICC_PROBE, "SMC − ICC"),
    Gain(Row("aa"), Row("clustered-aa"), "Positives by I − by M_in, with negatives aa"),
    Gain(Row("ap"), Row("clustered-ap"), "Positives by I − by M_in, with negatives ap"),
    Gain(Row("static"), Row("aa"), "Negatives aa + ap + pp − aa alone"),
    Gain(SMC, Row("static"), "Dynamic − static clustering"),
    *(Gain(SMC, row, f"MLP (1 layer) − {row.label}") for row in smc_nca.EXTRACTORS[1:]),
)


def products(planner: Planner) -> Iterator[Product]:
    config, rows = planner.config, (SUPERVISED, SMC_NCA, BOUTLINE)
    yield from table_products(planner, _tables(config))
    for table in available(config, _conclusions(config)):
        maker = f"{__name__}.conclusions:table"
        yield Product("table", table.name, f"{table.title}.", maker, table, table.runs(planner))
    fewest, every = (
        labelled(config, config.benchmarks[:1], config.behaviour, n) for n in (1, None)
    )
    caption = "One test recording, as each method cuts it from the fewest labels."
    ribbons = Layout("boutline-ribbons", caption, fewest, rows)
    # Our method decodes, so its rivals do too, unless that is limited to some of the fractions.
    rivals = (replace(row, decoded=config.decoded_fractions is None) for row in rows[:-1])
    caption = "F1@50 by the share of labels."
    chart = Layout("boutline-labels", caption, every, (*rivals, BOUTLINE), metric="f1_50")
    yield from figure_products(planner, [("ribbons:draw", ribbons), ("charts:draw", chart)])


def further_blocks(config: Config) -> list[Block]:
    return [(name, fraction) for name, shares in config.further.items() for fraction in shares]


def _conclusions(config: Config) -> Iterator[Layout]:
    every = labelled(config, config.benchmarks, config.behaviour)
    blocks = [*labelled(config, config.benchmarks, config.behaviour, 1)]
    blocks += [block for block in every if block[1] == 100]
    blocks += further_blocks(config)
    blocks = sorted(set(blocks))
    title = "What a study would conclude from whole recordings"
    yield Layout("boutline-conclusions", title, blocks, [*BASELINES, BOUTLINE])

    clips = {name: variant.clips for name, variant in config.variants.items() if variant.clips}
    used = {name: config.variants[name].datasets or config.benchmarks for name in clips}
    gains = [
        Gain(Row(name), Row(base), f"{title_of_row(config, Row(name))} − random")
        for name, ours in clips.items()
        for base, theirs in clips.items()
        if name != base
        and theirs == ours.model_copy(update={"choice": "random"})
        and used[name] == used[base]
    ]
    blocks = probed(dataset for names in used.values() for dataset in names)
    title = "What a study would conclude from clips and single moments"
    yield Layout("boutline-clips", title, blocks, [*map(Row, clips), *gains])


def _tables(config: Config) -> Iterator[Layout]:
    def compared(rows: list[Row], *rivals: Row) -> list[Row | Gain]:
        present = [rival for rival in rivals if rival.variant in config.variants]
        present = [r for r in present if config.decoded_fractions != () or not r.decoded]
        gains = [
            Gain(row, rival, f"{title_of_row(config, row)} − {title_of_row(config, rival)}")
            for row in rows
            for rival in present
        ]
        return [*present, *rows, *gains] if rows else []

    fewest, every = (labelled(config, config.benchmarks, config.behaviour, n) for n in (1, None))
    whole = {name: variant for name, variant in config.variants.items() if not variant.clips}
    family = [Row(name) for name, variant in whole.items() if variant.method == "boutline"]
    if BOUTLINE.variant in config.variants:
        rows = compared([BOUTLINE], *BASELINES)
        title = "Boutline and the other methods on the same labels"
        yield Layout("boutline", title, [*every, *further_blocks(config)], rows)
        if parts := [Gain(r, BOUTLINE, title_of_row(config, r)) for r in family if r != BOUTLINE]:
            title = "Boutline, and the change without each of its parts"
            yield Layout("boutline-ablation", title, fewest, [BOUTLINE, *parts])
    title, first = "Tables II, IV and VII as paired differences", probed(config.benchmarks[:1])
    yield Layout("smc-nca-differences", title, first, CLAIMS, notes=[smc_nca.TERMS])

    # The variants that no other table names stand beside those that they compete with.
    named = {
        s.variant for table in smc_nca.table_layouts(config) for r in table.rows for s in r.sources
    }
    further = [Row(name) for name in whole if name not in named and Row(name) not in family]
    methods = [row for row in further if config.variants[row.variant].method]
    yield Layout("methods", "Further methods", every, compared(methods, SUPERVISED, SMC_NCA))
    rows = compared([row for row in further if row not in methods], INPUT, SMC)
    blocks = probed([*config.benchmarks, config.behaviour])
    yield Layout("pretrainings", "Further pre-trainings", blocks, rows)

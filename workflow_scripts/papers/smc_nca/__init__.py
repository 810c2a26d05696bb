"""The tables and figures of SMC-NCA."""

from collections.abc import Iterator
from dataclasses import replace

from workflow_scripts.engine.config import Config
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import Product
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
)

SUPERVISED, ICC, SMC_NCA = Row("supervised"), Row("icc"), Row("smc-nca")
UNAUGMENTED = Row("unaugmented")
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


def products(planner: Planner) -> Iterator[Product]:
    config, makers = planner.config, f"{__name__}.tables"
    everywhere = probed([*config.benchmarks, config.behaviour])
    for layout in available(
        config, [Layout("smc-nca-I", "Table I. Training settings", everywhere, [SMC_NCA])]
    ):
        yield Product("table", layout.name, f"{layout.title}.", f"{makers}:settings_table", layout)
    yield from table_products(planner, table_layouts(config))
    title, blocks = (
        "Table IX. Accuracy under each kind of supervision",
        labelled(config, config.benchmarks),
    )
    layout = Layout(
        "smc-nca-IX", title, blocks, [r for r in (ICC, SMC_NCA) if r.variant in config.variants]
    )
    runs = layout.runs(planner) + layout.features(planner)
    yield Product("table", layout.name, f"{title}.", f"{makers}:supervision_table", layout, runs)

    # The reproduction covers every printed table, or those of them that `only` names.
    printed = [table for table in available(config, table_layouts(config)) if table.printed]
    if shown := [t for t in printed if f"table-{t.name}" in (config.only or ())] or printed:
        runs = tuple(r for table in shown for r in table.runs(planner) + table.features(planner))
        name, caption = "smc-nca-reproduction", "Each cell beside the one that the paper prints."
        yield Product("table", name, caption, f"{makers}:reproduction_table", shown, runs)
        yield Product("page", name, caption, f"{makers}:reproduction_page", shown, runs)

    yield from figure_products(planner, _figures(config))
    if config.behaviour:
        caption = "Figure S2. Which behaviour follows which, by group, in the annotations."
        layout = Layout("smc-nca-S2", caption, probed([config.behaviour]), [])
        maker = f"{__name__}.figures:transitions"
        yield Product("figure", layout.name, caption, maker, layout, layout.features(planner))


def table_layouts(config: Config) -> Iterator[Layout]:
    """The paper's tables of scores."""

    def table(number: str, title: str, blocks: list[Block], *rows: Row | Gain) -> Layout:
        notes = [TERMS] if DYNAMIC in rows else []
        return Layout(f"smc-nca-{number}", f"Table {number}. {title}", blocks, rows, number, notes)

    def pair(base: Row, ours: Row) -> tuple[Row | Gain, ...]:
        return base, ours, Gain(ours, base)

    main, animals = config.benchmarks, probed([config.behaviour])
    every, fewest = labelled(config, main), labelled(config, main, most=1)
    probes = INPUT, ICC_PROBE, SMC, Gain(SMC, ICC_PROBE, "Gain over ICC")
    against_supervised = (
        *pair(SUPERVISED, SMC_NCA),
        UNAUGMENTED,
        Gain(SMC_NCA, UNAUGMENTED, "Gain over that"),
    )
    # fmt: off
    yield table("II", "The parts of SMC", probed(main[:2]), *COMPONENTS)
    yield table("III", "Negatives and dynamic clustering", probed(main[2:]), *NEGATIVES, DYNAMIC)
    yield table("IV", "Semantic feature extractors", probed(main[:1]), *EXTRACTORS)
    yield table("V", "SMC-NCA and supervised training on the same labels",
                every, *against_supervised)
    yield table("VI", "The NCA unit", fewest, *pair(NO_NCA, WITH_NCA))
    yield table("VII", "Representations learnt without labels", probed(main), *probes)
    yield table("VIII", "SMC-NCA and ICC", every, *pair(ICC, SMC_NCA))
    yield table("X", "Other semi-supervised methods",
                labelled(config, main[:2], most=1), Row("fixmatch"), Row("unimatch"), SMC_NCA)
    yield table("XI", "SMC and ICC on animal behaviour", animals, *pair(ICC_PROBE, SMC))
    yield table("XII", "SMC-NCA and ICC on animal behaviour",
                labelled(config, [], config.behaviour), *pair(ICC, SMC_NCA))
    yield table("S1", "SMC and SCVRL's shuffled negatives", probed(main), Row("scvrl"), SMC)
    yield table("S3", "The parts of SMC on animal behaviour", animals, *COMPONENTS)
    yield table("S4", "The NCA unit on animal behaviour",
                labelled(config, [], config.behaviour, 1), *pair(NO_NCA, WITH_NCA))
    # fmt: on

    for number, base in (("V", SUPERVISED), ("VIII", ICC)):
        published = pair(
            replace(base, protocol="published"), replace(SMC_NCA, protocol="published")
        )
        title = f"Table {number} under the published protocol"
        yield Layout(f"smc-nca-{number}-published", title, every, published, number)
    worth: list[Row | Gain] = []
    for variant, name in (("icc", "ICC"), ("smc-nca", "SMC-NCA")):
        strict = Row(variant, f"{name}, strict", "strict")
        leaky = Row(variant, f"{name}, published", "published")
        worth += strict, leaky, Gain(leaky, strict, f"Worth to {name}")
    title = "What the test videos were worth in Table VIII"
    yield Layout("smc-nca-VIII-test-videos", title, every, worth)


def _figures(config: Config) -> Iterator[tuple[str, Layout]]:
    def figure(number: str, maker: str, text: str, blocks: list[Block], *rows: Row) -> tuple:
        return maker, Layout(f"smc-nca-{number}", f"Figure {number}. {text}", blocks, rows)

    main, probes = config.benchmarks, (INPUT, ICC_PROBE, SMC)
    t_sne = "t-SNE of the first split's test steps, as input and as ICC and SMC represent them."
    # fmt: off
    yield figure("1c", "charts:draw", "The linear probe on the input, on ICC and on SMC.",
                 probed(main[:1]), *probes)
    yield figure("4", "smc_nca.figures:curves",
                 "The linear probe during pre-training with each choice of negative terms.",
                 probed(main[:1]), *NEGATIVES)
    yield figure("5", "ribbons:draw", "One test recording, segmented without and with NCA.",
                 labelled(config, main[:2], most=1), NO_NCA, WITH_NCA)
    yield figure("6", "smc_nca.figures:embeddings", t_sne, probed(main[:1]), *probes)
    yield figure("7", "charts:draw", "Accuracy by the share of labels.",
                 labelled(config, main), SUPERVISED, ICC, SMC_NCA)
    yield figure("S1", "smc_nca.figures:embeddings", t_sne, probed(main[1:2]), *probes)
    # fmt: on

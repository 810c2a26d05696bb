"""The tables and figures of the papers. Planning them loads neither matplotlib nor torch."""

from pkgutil import resolve_name

from boutline.core.files import write_text
from workflow_scripts.engine.ledger import Ledger
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import Product
from workflow_scripts.papers import open_benchmark, smc_nca, uboco


def products(planner: Planner) -> list[Product]:
    return [*smc_nca.products(planner), *open_benchmark.products(planner), *uboco.products(planner)]


def make(product: Product, planner: Planner, ledger: Ledger) -> None:
    """Write each of the product's files."""
    from workflow_scripts.papers.rendering import write_table
    from workflow_scripts.papers.results import Results

    maker, results, config = resolve_name(product.maker), Results(planner, ledger), planner.config
    files = product.files(config.results)
    if product.kind == "figure":
        from workflow_scripts.papers.drawing import paper_style, write_figure

        with paper_style():
            figure, notes = maker(product.layout, results)
            write_figure(figure, notes, config, files)
    elif product.kind == "dvc":
        maker(product.layout, results, *files)
    elif product.kind == "table":
        write_table(maker(product.layout, results), config, files)
    else:
        write_text(files[0], maker(product.layout, results))

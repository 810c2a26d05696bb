"""Table I: the settings that SMC-NCA trains with on each dataset."""

from collections.abc import Sequence
from pathlib import Path

from workflow_scripts.cells import Planner
from workflow_scripts.provenance import title_of
from workflow_scripts.rendering import Entry, Table, write_table
from workflow_scripts.runs import Product

HEADER = ("Dataset", "Stage", "Learning rate", "Weight decay", "Epochs", "Batch", "Iterations")
NOTES = (
    "T is the temporal network, S the semantic one, G the NCA unit and C the classifier.",
    "Stage 1 starts at these rates. Stage 2 runs between its iterations.",
    "Epochs are per iteration. Where they read auto, they follow from the amount of data.",
)


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config = planner.config
    rows: list[list[Entry]] = []
    for dataset in dict.fromkeys(filter(None, (*config.benchmarks, config.behaviour))):
        settings = planner.settings(dataset, "smc-nca")
        pretrain, classify, refine = settings.pretrain, settings.classify, settings.refine
        for stage, phase, rate, iterations in (
            ("Pre-training: T, S", pretrain, pretrain.rate, 1),
            ("Stage 1: C", classify, classify.head_rate, classify.iterations),
            ("Stage 1: T, G, S", classify, classify.rate, classify.iterations),
            ("Stage 2: T, G, S", refine, refine.rate, classify.iterations - 1),
        ):
            epochs: Entry = settings.scaled(phase.epochs) if phase.epochs else "auto"
            values = rate, settings.weight_decay, epochs, phase.batch, iterations
            rows.append([title_of(config, dataset), stage, *values])
    write_table(Table("Table I. Training settings", HEADER, rows, 2, NOTES), config, files)

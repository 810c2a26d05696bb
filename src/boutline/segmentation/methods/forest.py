"""What labs use today: extremely randomised trees on window statistics."""

from boutline.segmentation.batches import pool_labels
from boutline.segmentation.run import Run
from boutline.segmentation.trees import Trees, grow_trees

READS = ("forest",)


def train(run: Run) -> Trees:
    labels = {name: pool_labels(own, run.window) for name, own in run.labels.items()}
    features, settings = run.corpus.features, run.settings.forest
    return grow_trees(features, labels, run.window, run.classes, settings, run.trainer.seed)

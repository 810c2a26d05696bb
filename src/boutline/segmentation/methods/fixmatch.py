"""FixMatch (Sohn et al.): a strong view must agree with the weak view's confident predictions."""

from torch import Tensor

from boutline.segmentation.batches import Batch
from boutline.segmentation.consistency import train_consistent, view
from boutline.segmentation.run import Run

READS = ("consistency",)


def train(run: Run) -> None:
    settings = run.settings.consistency

    def views(batch: Batch) -> list[tuple[float, Tensor]]:
        strong = view(batch, settings.strong_noise, settings.masking)
        return [(1.0, run.segmenter(strong, batch.packing))]

    train_consistent(run, views)

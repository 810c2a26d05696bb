"""UniMatch (Yang et al.): FixMatch with two strong views, and one with hidden features dropped."""

from torch import Tensor

from boutline.segmentation.batches import Batch
from boutline.segmentation.consistency import train_consistent, view
from boutline.segmentation.run import Run

READS = ("consistency",)


def train(run: Run) -> None:
    settings = run.settings.consistency

    def views(batch: Batch) -> list[tuple[float, Tensor]]:
        strong = [view(batch, settings.strong_noise, settings.masking) for _ in range(2)]
        dropped = run.segmenter(view(batch, settings.weak_noise), batch.packing, settings.dropout)
        return [(0.5, dropped), *((0.25, run.segmenter(x, batch.packing)) for x in strong)]

    train_consistent(run, views)

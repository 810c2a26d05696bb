"""A forest on window statistics, held as plain arrays so that saving it needs no pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from boutline.core.arrays import Array
from boutline.core.parallel import in_parallel
from boutline.data.labels import UNANNOTATED, Labels, pool_labels
from boutline.segmentation.card import Card
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.forest import Forest, ForestSettings

ROWS = 1024
"""Steps sent down the trees at a time."""
LEVELS = 4
"""The steps that have reached their leaves are set aside after every so many levels."""


def window_statistics(features: Tensor, window: int, spans: Sequence[int]) -> Array:
    """(steps, 2 × spans × dim): each feature's mean and spread over each span around a step."""
    x = features.cpu().numpy()
    starts = np.arange(0, len(x), window)
    sizes = np.diff(starts, append=len(x)).astype(np.float32)[:, None]
    x = x.astype(np.float32)
    moments = [p if window == 1 else np.add.reduceat(p, starts) / sizes for p in (x, x * x)]
    columns = []
    for span in spans:
        mean, square = (
            m if span == 1 else uniform_filter1d(m, span, axis=0, mode="nearest") for m in moments
        )
        columns += [mean, np.sqrt(np.maximum(square - mean * mean, 0))]
    return np.hstack(columns)


def _block(features: Tensor, window: int, spans: Sequence[int], start: int) -> Array:
    """The statistics of `ROWS` steps from `start`. Memory does not grow with a recording."""
    before = min(start, max(spans))
    part = features[(start - before) * window : (start + ROWS + max(spans)) * window]
    return window_statistics(part, window, spans)[before : before + ROWS]


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one table. A leaf's children are itself."""

    name = "trees"

    arrays: Mapping[str, Array]
    """`spans`; `roots`; and by node `column`, `threshold`, `children` (2) and `votes` (classes)."""

    def state_dict(self) -> dict[str, Tensor]:
        return {key: torch.from_numpy(value) for key, value in self.arrays.items()}

    @classmethod
    def load(cls, weights: Mapping[str, Tensor], card: Card, device: torch.device) -> Self:
        keys = "spans", "roots", "column", "threshold", "children", "votes"
        return cls({key: weights[key].numpy() for key in keys})

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        block = partial(_block, features, window, self.arrays["spans"].tolist())
        starts = range(0, -(-len(features) // window), ROWS)
        votes = in_parallel(lambda start: self._vote(block(start)), starts)
        return torch.from_numpy(np.vstack(list(votes)))

    def _vote(self, x: Array) -> Array:
        column, threshold, children = (self.arrays[k] for k in ("column", "threshold", "children"))
        values, leaves = x.ravel(), np.tile(self.arrays["roots"], len(x))
        moving, at = np.arange(len(leaves)), leaves.copy()
        starts = moving // len(self.arrays["roots"]) * x.shape[1]
        while len(moving):
            for _ in range(LEVELS):
                right = values.take(starts + column.take(at)) > threshold.take(at)
                above, at = at, children.take(2 * at + right)
            leaves[moving] = at
            going = np.flatnonzero(at != above)
            moving, starts, at = moving.take(going), starts.take(going), at.take(going)
        each = leaves.reshape(len(x), -1).T
        votes: Array = self.arrays["votes"].take(each, axis=0).sum(0) / len(each)
        return votes


def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: ForestSettings, context: Context
) -> Trees:
    window = corpus.window
    pooled = {name: pool_labels(known, window) for name, known in labels.items()}
    return grow_trees(
        corpus.features, pooled, window, corpus.classes, settings.forest, context.seed
    )


def grow_trees(
    features: Mapping[str, Tensor],
    labels: Mapping[str, Labels],
    window: int,
    classes: int,
    settings: Forest,
    seed: int,
    most: int | None = None,
) -> Trees:
    """Fit to the `labels` of steps, or to about `most` of them, evenly spaced."""
    from sklearn.ensemble import ExtraTreesClassifier

    rows = {name: np.flatnonzero(known != UNANNOTATED) for name, known in labels.items()}
    stride = -(-sum(map(len, rows.values())) // most) if most else 1
    rows = {name: chosen[::stride] for name, chosen in rows.items()}
    y = np.concatenate([labels[name][chosen] for name, chosen in rows.items()])
    parts = [
        _block(features[name], window, settings.spans, int(number) * ROWS)[
            chosen[chosen // ROWS == number] % ROWS
        ]
        for name, chosen in rows.items()
        for number in np.unique(chosen // ROWS)
    ]
    by_column = np.empty((len(y), parts[0].shape[1]), np.float32, order="F")  # as splits read it
    forest = ExtraTreesClassifier(
        settings.trees, min_samples_leaf=3, random_state=seed, n_jobs=torch.get_num_threads()
    ).fit(np.concatenate(parts, out=by_column), y)

    trees = [estimator.tree_ for estimator in forest.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes
    children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
    itself = np.arange(len(children))[:, None]
    votes = np.zeros((len(children), classes), np.float32)
    votes[:, forest.classes_] = np.vstack([tree.value[:, 0] for tree in trees])
    return Trees(
        {
            "spans": np.array(settings.spans),
            "roots": roots,
            "column": np.concatenate([tree.feature for tree in trees]).clip(0),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "children": np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None]),
            "votes": votes,
        }
    )

"""Segmental F1, Edit and accuracy, as the action segmentation benchmarks define them."""

from collections.abc import Collection, Iterable

import numpy as np
from rapidfuzz.distance import Levenshtein

from boutline.data.labels import UNANNOTATED, Bouts, Labels, find_bouts

REVISION = 1
"""Raise it when the same labels get other scores, here or in `boundaries.py`."""

OVERLAPS = {"f1_10": 0.1, "f1_25": 0.25, "f1_50": 0.5}
METRICS = {"f1_10": "F1@10", "f1_25": "F1@25", "f1_50": "F1@50", "edit": "Edit", "accuracy": "Acc"}


def edit_score(truth: Bouts, predicted: Bouts) -> float:
    return 100 * Levenshtein.normalized_similarity(truth.labels.tolist(), predicted.labels.tolist())


def best_overlaps(truth: Bouts, predicted: Bouts) -> tuple[Labels, np.ndarray]:
    """For each predicted bout that meets a true one of its class: the best such, and its IoU.

    Only bouts that meet are paired, so the work is linear in their number.
    """
    first = np.searchsorted(truth.ends, predicted.starts, side="right")
    counts = np.searchsorted(truth.starts, predicted.ends) - first
    p = np.repeat(np.arange(len(counts)), counts)
    t = np.arange(len(p)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    same = truth.labels[t] == predicted.labels[p]
    p, t = p[same], t[same]
    starts = np.stack([truth.starts[t], predicted.starts[p]])
    ends = np.stack([truth.ends[t], predicted.ends[p]])
    iou = (ends.min(0) - starts.max(0)) / (ends.max(0) - starts.min(0))
    order = np.lexsort((t, -iou, p))
    best = order[np.unique(p[order], return_index=True)[1]]
    return t[best], iou[best]


def hits(truth: Bouts, predicted: Bouts) -> Labels:
    """True positives at each of `OVERLAPS`. A true bout can be claimed once."""
    claimed, iou = best_overlaps(truth, predicted)
    return np.array([len(np.unique(claimed[iou >= overlap])) for overlap in OVERLAPS.values()])


def score(pairs: Iterable[tuple[Labels, Labels]], ignore: Collection[int] = ()) -> dict[str, float]:
    """The `METRICS`, in percent, of (truth, prediction) pairs of equal length.

    F1 and accuracy sum their counts over recordings; Edit is the mean over recordings.
    """
    found = np.zeros(len(OVERLAPS))
    total = correct = frames = 0
    edits = []
    for truth, predicted in pairs:
        annotated = truth != UNANNOTATED
        if not annotated.any():
            continue
        true_bouts = find_bouts(truth, ignore)
        predicted_bouts = find_bouts(np.where(annotated, predicted, UNANNOTATED), ignore)
        found += hits(true_bouts, predicted_bouts)
        total += len(true_bouts.labels) + len(predicted_bouts.labels)
        edits.append(edit_score(true_bouts, predicted_bouts))
        correct += int((truth == predicted)[annotated].sum())
        frames += int(annotated.sum())
    if not frames:
        raise ValueError("no annotated frame to score")
    f1 = 200 * found / total if total else np.full(len(OVERLAPS), 100.0)
    return {
        **dict(zip(OVERLAPS, f1.tolist(), strict=True)),
        "edit": float(np.mean(edits)),
        "accuracy": 100 * correct / frames,
    }

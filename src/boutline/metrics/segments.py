"""Segmental F1, Edit and accuracy, as the action segmentation benchmarks define them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from boutline.data.recording import UNANNOTATED, Labels

OVERLAPS = {"f1_10": 0.1, "f1_25": 0.25, "f1_50": 0.5}
METRICS = {"f1_10": "F1@10", "f1_25": "F1@25", "f1_50": "F1@50", "edit": "Edit", "accuracy": "Acc"}


class Segments(NamedTuple):
    """Maximal runs of one label, each covering [start, end)."""

    labels: Labels
    starts: Labels
    ends: Labels


def segments(labels: Labels, ignore: Collection[int] = ()) -> Segments:
    """The runs of `labels`. Ignored and unannotated runs go, without joining their neighbours."""
    starts = np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])
    ends = np.r_[starts, len(labels)][1:]
    keep = ~np.isin(labels[starts], [UNANNOTATED, *ignore])
    return Segments(labels[starts][keep], starts[keep], ends[keep])


def edit_score(truth: Segments, predicted: Segments) -> float:
    return 100 * Levenshtein.normalized_similarity(truth.labels.tolist(), predicted.labels.tolist())


def best_overlaps(truth: Segments, predicted: Segments) -> tuple[Labels, np.ndarray]:
    """For each predicted segment that meets a true one of its class: the best such, and its IoU.

    Only segments that meet are paired, so the work is linear in their number.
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


def hits(truth: Segments, predicted: Segments) -> Labels:
    """True positives at each of `OVERLAPS`. A true segment can be claimed once."""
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
        true_runs = segments(truth, ignore)
        predicted_runs = segments(np.where(annotated, predicted, UNANNOTATED), ignore)
        found += hits(true_runs, predicted_runs)
        total += len(true_runs.labels) + len(predicted_runs.labels)
        edits.append(edit_score(true_runs, predicted_runs))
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

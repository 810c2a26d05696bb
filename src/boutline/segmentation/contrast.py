"""The contrastive objectives on a batch: SMC, NCA, ICC, and the loss on whole videos."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.data.recording import UNANNOTATED, Array
from boutline.products import dot, gram
from boutline.segmentation.batches import Batch
from boutline.segmentation.kmeans import kmeans
from boutline.segmentation.losses import (
    attract,
    info_nce,
    neighbourhood_consistency,
    parted,
    repel,
)
from boutline.segmentation.network import Levels
from boutline.segmentation.packing import maximum
from boutline.segmentation.run import Run
from boutline.segmentation.sampling import sample_neighbourhoods

VIDEO_TEMPERATURE = 0.1


def input_gram(batch: Batch, rows: Array) -> Tensor:
    """V Vᵀ for k-means, seen from one of the steps: distances stay, and survive bf16."""
    inputs = batch.features.index_select(0, batch.packing.tensor(rows))
    return gram(inputs - inputs[len(inputs) // 2])


def smc_loss(run: Run, batch: Batch, levels: Levels, rows: Array, *, clustered: bool) -> Tensor:
    """Eq. 14. Negative pairs come from k-means if `clustered`, and else from the labels."""
    settings, packing = run.settings.smc, batch.packing
    temporal = run.segmenter.temporal.represent(levels, rows)
    semantic = run.networks.semantic(batch.features, packing, rows)
    products = {"ap": semantic.dot(temporal), "aa": semantic.gram(), "pp": gram(temporal)}

    if clustered:
        views = [input_gram(batch, rows), products["pp"], products["aa"]]
        labels = kmeans(torch.stack(views[: 3 if settings.dynamic else 1]), run.clusters)
    else:
        labels = packing.tensor(batch.labels[None, rows])
    apart = parted(labels)
    negatives = apart.all(0) if settings.negatives == "all" else apart.any(0)  # Eq. 7
    if run.settings.activities and settings.across_activities:
        negatives |= parted(packing.tensor(batch.activities[packing.owner[rows]]))

    positives = _together(labels[0]) if settings.positives == "input" else None
    loss = attract(products["ap"], settings.scale, positives)
    if settings.terms:
        loss = loss + repel([products[term] for term in settings.terms], settings.scale, negatives)
    return loss + video_loss(run, batch, levels)


def nca_loss(run: Run, batch: Batch, levels: Levels, rng: np.random.Generator) -> Tensor | float:
    """Eq. 16 to 18."""
    settings = run.settings.nca
    windows = sample_neighbourhoods(batch.packing, batch.labels, settings, rng)
    if not (settings.weight and len(windows)):
        return 0.0
    temporal = run.segmenter.temporal.represent(levels, windows.ravel())
    members = torch.arange(windows.size, device=temporal.device).view(-1, settings.length)
    pooled = maximum(temporal, members).view(*windows.shape[:2], -1)
    logits = run.networks.judge(pooled[:, :1], pooled[:, 1:])
    return settings.weight * neighbourhood_consistency(*logits.chunk(2, 1))


def icc_loss(run: Run, batch: Batch, levels: Levels, rows: Array, *, clustered: bool) -> Tensor:
    """InfoNCE on X with detached keys. Steps of one label that lie far apart count neither way."""
    settings, packing = run.settings.icc, batch.packing
    if clustered:
        labels = kmeans(input_gram(batch, rows)[None], run.clusters)[0]
    else:
        labels = packing.tensor(batch.labels[rows])
    owner = packing.owner[rows]
    time = packing.tensor((packing.time[rows] / packing.lengths[owner]).astype(np.float32))
    near = (time[:, None] - time).abs() <= settings.reach
    positives, negatives = _together(labels).fill_diagonal_(False), parted(labels)
    if run.settings.activities:
        elsewhere = parted(packing.tensor(batch.activities[owner]))
        positives, negatives = positives & near & ~elsewhere, negatives | elsewhere
    else:
        positives &= near | parted(packing.tensor(owner))
    temporal = run.segmenter.temporal.represent(levels, rows)
    loss = info_nce(dot(temporal, temporal.detach()), positives, negatives, settings.temperature)
    return loss + video_loss(run, batch, levels)


def video_loss(run: Run, batch: Batch, levels: Levels) -> Tensor | float:
    """InfoNCE between max-pooled videos, by activity. Zero unless `activities` is set."""
    if not run.settings.activities:
        return 0.0
    steps = run.segmenter.temporal.represent(levels).split(batch.packing.lengths.tolist())
    videos = F.normalize(torch.stack([video.max(0).values for video in steps]))
    activities = batch.packing.tensor(batch.activities)
    positives = _together(activities).fill_diagonal_(False)
    return info_nce(gram(videos), positives, parted(activities), VIDEO_TEMPERATURE)


def _together(labels: Tensor) -> Tensor:
    """Eq. 6: pairs that share a known label."""
    return (labels[:, None] == labels) & (labels != UNANNOTATED)

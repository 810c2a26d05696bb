"""Several k-means at once, on Gram matrices, without leaving the device."""

import math

import torch
from torch import Tensor

from boutline.nn.devices import without_autocast

SEEDING_ROUNDS = 10
ROUNDS = 4
CANDIDATES = 6
"""This many points are tried for each centre."""


@torch.no_grad()
def kmeans(grams: Tensor, clusters: int) -> Tensor:
    """(b, n) cluster labels of the points behind each of the (b, n, n) `grams`.

    The rounds of seeding and of Lloyd's algorithm are few, however many the clusters. Their number
    is fixed, since asking whether it has settled would wait for the device.
    """
    with without_autocast(grams.device):
        distances = grams.to(torch.float32, copy=True)
        norms = distances.diagonal(dim1=1, dim2=2).clone()
        distances.mul_(-2).add_(norms[:, :, None]).add_(norms[:, None]).clamp_min_(0)
        clusters = min(clusters, grams.shape[1])
        return _settle(distances, _seed(distances, clusters), clusters)


def _seed(distances: Tensor, clusters: int) -> Tensor:
    """Greedy k-means++, which takes several centres in a round.

    Candidates are drawn in proportion to their squared distance, and those that bring the points
    nearest are taken. A candidate that a better one would serve goes to the back of the queue.
    """
    b, n, _ = distances.shape
    batch = torch.arange(b, device=distances.device)[:, None]
    nearest = distances.amax(1)  # (b, n): how far each point is from its nearest centre
    centres = []
    for done, draws in enumerate(distances.new_empty(SEEDING_ROUNDS, b, n).exponential_()):
        count = (clusters + done) // SEEDING_ROUNDS
        if count:
            candidates = (nearest / draws).topk(min(n, CANDIDATES * count)).indices
            left = torch.minimum(distances[batch, candidates], nearest[:, None])
            cost = left.sum(2)
            columns = candidates[:, None].expand(-1, cost.shape[1], -1)
            serves = (left < nearest[:, None]).gather(2, columns)  # (b, candidates, candidates)
            served = (serves & (cost[:, :, None] < cost[:, None])).any(1)
            best = cost.addcmul_(cost, served).topk(count, largest=False).indices
            centres.append(left[batch, best])
            nearest = centres[-1].amin(1)
    return torch.cat(centres, 1).argmin(1)


def _settle(distances: Tensor, labels: Tensor, clusters: int) -> Tensor:
    """A point's distance to a centroid: its mean distance to the members, less their spread."""
    b, n, _ = distances.shape
    every = torch.arange(clusters, device=labels.device)[:, None]
    firsts = clusters * torch.arange(b, device=labels.device)[:, None]
    for _ in range(ROUNDS):
        members, bins = labels[:, None] == every, (labels + firsts).view(-1)
        sizes = members.sum(2, keepdim=True)
        sums = distances.new_zeros(b * clusters, n).index_add_(0, bins, distances.view(-1, n))
        means = sums.view(b, clusters, n).div_(sizes)  # An empty cluster's are NaN.
        means.addcdiv_((means * members).sum(2, keepdim=True), sizes, value=-0.5)
        labels = means.nan_to_num_(math.inf).min(1).indices
    return labels

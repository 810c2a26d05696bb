"""Several k-means at once, on Gram matrices, without leaving the device."""

import math

import torch
from torch import Tensor

ROUNDS = 8


@torch.no_grad()
def kmeans(grams: Tensor, clusters: int) -> Tensor:
    """(b, n) cluster labels of the points behind each of the (b, n, n) `grams`.

    Greedy k-means++ seeds it, as in scikit-learn. A fixed number of Lloyd rounds follows,
    since asking whether it has settled would wait for the device.
    """
    with torch.autocast("cuda" if grams.is_cuda else "cpu", enabled=False):
        distances = grams.to(torch.float32, copy=True)
        norms = distances.diagonal(dim1=1, dim2=2).clone()
        distances.mul_(-2).add_(norms[:, :, None]).add_(norms[:, None]).clamp_min_(0)
        clusters = min(clusters, grams.shape[1])
        labels = _seed(distances, clusters)
        for _ in range(ROUNDS):
            labels = _reassign(distances, labels, clusters)
        return labels


def _seed(distances: Tensor, clusters: int) -> Tensor:
    """Each centre is the best of a few candidates, drawn in proportion to squared distance."""
    b, n, _ = distances.shape
    trials = 2 + int(math.log(clusters))
    draws = torch.rand(clusters, b, trials, device=distances.device)
    batch = torch.arange(b, device=distances.device)
    flat, offsets, firsts = distances.view(b * n, n), n * batch[:, None], trials * batch
    nearest_so_far = [flat[offsets[:, 0] + (draws[0, :, 0] * n).long().clamp_max(n - 1)]]
    for draw in draws[1:]:
        mass = nearest_so_far[-1].cumsum(1)
        candidates = torch.searchsorted(mass, draw * mass[:, -1:]).clamp_max_(n - 1).add_(offsets)
        nearest = flat.index_select(0, candidates.view(-1)).view(b, trials, n)
        nearest = torch.minimum(nearest, nearest_so_far[-1][:, None])
        nearest_so_far.append(
            nearest.view(-1, n).index_select(0, nearest.sum(2).argmin(1).add_(firsts))
        )
    return torch.stack(nearest_so_far, 2).argmin(2)  # the centre that last brought a point nearer


def _reassign(distances: Tensor, labels: Tensor, clusters: int) -> Tensor:
    """A point's distance to a centroid: its mean distance to the members, less their spread."""
    b, n, _ = distances.shape
    bins = (labels + clusters * torch.arange(b, device=labels.device)[:, None]).view(-1)
    sums = distances.new_zeros(b * clusters, n).index_add_(0, bins, distances.view(b * n, n))
    to_fellows = sums.view(b, clusters, n).gather(1, labels[:, None]).view(-1)
    totals = distances.new_zeros(b * clusters, 2)
    sizes, within = totals.index_add_(
        0, bins, torch.stack([torch.ones_like(to_fellows), to_fellows], 1)
    ).T
    spread = torch.where(sizes > 0, within / (2 * sizes**2), -math.inf)
    to_centroids = sums.div_(sizes.clamp_min(1)[:, None]).sub_(spread[:, None])
    return to_centroids.view(b, clusters, n).min(1).indices

"""The linear probe: logistic regression on frozen features."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.data.labels import UNANNOTATED

ITERATIONS = 300


def fit_probe(x: Tensor, labels: Tensor) -> Callable[[Tensor], Tensor]:
    """Minimise summed cross-entropy + ½‖W‖² (scikit-learn's alpha = 1), on the device of `x`.

    Returns the function that labels new rows. The search runs in whitened coordinates, where
    it needs far fewer iterations; the penalty is mapped along, so the optimum is the same.
    """
    known = labels != UNANNOTATED
    classes, targets = labels[known].unique(return_inverse=True)
    x = x[known].float()
    mean = x.mean(0)
    x -= mean
    variances, axes = torch.linalg.eigh(x.T @ x)
    keep = variances > 1e-4  # the penalty holds the weights of other directions at zero
    stretch = (len(x) / (variances[keep] + len(classes))).sqrt()
    basis = axes[:, keep] * stretch
    x = x @ basis

    weight = x.new_zeros(x.shape[1], len(classes), requires_grad=True)
    bias = x.new_zeros(len(classes), requires_grad=True)
    search = torch.optim.LBFGS(
        [weight, bias],
        max_iter=ITERATIONS,
        history_size=20,
        tolerance_grad=1e-4,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )

    def objective() -> Tensor:
        search.zero_grad()
        penalty = (stretch[:, None] * weight).square().sum() / (2 * len(x))
        loss = F.cross_entropy(torch.addmm(bias, x, weight), targets) + penalty
        loss.backward()
        return loss

    search.step(objective)
    final, offset = basis @ weight.detach(), bias.detach()
    return lambda rows: classes[torch.addmm(offset, rows.float() - mean, final).argmax(1)]

"""Losses and penalties against shortcuts, as plain PyTorch functions of one batch.

`features` are [n, d]: a representation, or logits. `weights` are [n]. With no `bandwidth`, the
kernel's follows the features' own spread, so that shrinking them gains nothing.
"""

import torch
from torch import Tensor


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    return torch.dot(losses, weights) / weights.sum()


def gaussian_kernel(features: Tensor, bandwidth: float | None = None) -> Tensor:
    """exp(−‖φi − φj‖² / 2σ²). By default σ² is the mean squared distance."""
    centred = features - features.mean(0)
    norms = centred.square().sum(1)
    squared = (norms[:, None] + norms - 2 * centred @ centred.T).clamp(min=0)
    variance = 2 * norms.mean() + 1e-8 if bandwidth is None else bandwidth**2
    return torch.exp(-squared / (2 * variance))


def weighted_mmd(
    features: Tensor, groups: Tensor, weights: Tensor, bandwidth: float | None = None
) -> Tensor:
    """MMD² between the groups, as a mean over the pairs of them that are there; 0 if none is."""
    return _mmd(gaussian_kernel(features, bandwidth), groups, weights)


def conditional_mmd(
    features: Tensor,
    groups: Tensor,
    labels: Tensor,
    weights: Tensor,
    bandwidth: float | None = None,
) -> Tensor:
    """The sum, over classes, of MMD² between the groups within each."""
    kernel = gaussian_kernel(features, bandwidth)
    parts = [_mmd(kernel, groups, weights * (labels == label)) for label in labels.unique()]
    return torch.stack(parts).sum()


def weighted_hsic(
    features: Tensor,
    auxiliary: Tensor,
    weights: Tensor,
    bandwidth: float | None = None,
    sampling: Tensor | None = None,
) -> Tensor:
    """HSIC between features and auxiliary labels [n, k], whose kernel has bandwidth 1 by default.

    `sampling` is the part of the weights that only undoes oversampling, if there was any.
    """
    k, kernel = gaussian_kernel(features, bandwidth), gaussian_kernel(auxiliary, bandwidth or 1.0)
    u = weights / weights.sum()
    m = torch.full_like(u, 1 / len(u)) if sampling is None else sampling / sampling.sum()
    km, lu = k @ m, kernel @ u
    return (u @ (k * kernel) @ u + (m @ km) * (u @ lu) - 2 * u @ (km * lu)).clamp(min=0)


def group_means(losses: Tensor, groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each group's mean loss, and whether it is there at all."""
    members = torch.nn.functional.one_hot(groups, count).to(losses.dtype)
    sizes = members.sum(0)
    return losses @ members / sizes.clamp(min=1), sizes > 0


def risk_variance(losses: Tensor, groups: Tensor, count: int) -> Tensor:
    """The penalty of V-REx (Krueger et al. 2021): the variance of the groups' mean losses."""
    risks, present = group_means(losses, groups, count)
    shares = present.to(risks.dtype)
    return weighted_mean((risks - weighted_mean(risks, shares)).square(), shares)


def _mmd(kernel: Tensor, groups: Tensor, weights: Tensor) -> Tensor:
    members = (groups == groups.unique()[:, None]) * weights
    totals = members.sum(1, keepdim=True)
    shares, count = members / totals.clamp(min=1e-30), (totals > 0).sum()
    inner = shares @ kernel @ shares.T
    return (count * inner.trace() - inner.sum()) / (count * (count - 1) / 2).clamp(min=1)

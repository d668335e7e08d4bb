"""What MPPose learns: where each joint is, whether it is in view, and how good the pose is."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from hrpose_core.networks.decoding import soft_argmax
from hrpose_core.networks.mppose import BINS_PER_PIXEL, MAP_STRIDE, PoseLogits, centres
from hrpose_core.training import ranks

BIN_SPREAD = 2.0
CELL_SPREAD = 3.5
SPREAD_PER_HEIGHT = 3.5 / 192
"""Without bins, one network reads several sizes of crop, and its targets grow with the crop."""
OKS_WEIGHT = 3.0
"""Without bins, the decoded joints have a gradient, and the network learns from their OKS too."""


def pose_loss(logits: PoseLogits, truth: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and figures for the learning curves. `truth` is a batch from `PoseSamples`."""
    maps = logits.maps.contiguous().float()  # with channels last, the loss would take twice as long
    verdict, seen = logits.verdict.float(), truth["seen"]
    if logits.bins:
        x_bins, y_bins = (bins.float() for bins in logits.bins)
        by_bins = _bin_cross_entropy(x_bins, truth["xy"][..., 0]) + _bin_cross_entropy(y_bins, truth["xy"][..., 1])
        cross_entropy = 0.5 * (by_bins + _map_cross_entropy(maps, truth["xy"], CELL_SPREAD))
        guess = (torch.stack((x_bins.argmax(-1), y_bins.argmax(-1)), -1) + 0.5) / BINS_PER_PIXEL
    else:
        cross_entropy = _map_cross_entropy(maps, truth["xy"], SPREAD_PER_HEIGHT * MAP_STRIDE * maps.shape[2])
        guess = soft_argmax(maps)[0] + 0.5
    located = (cross_entropy * seen).sum() / ranks.mean(seen.sum()).clamp(min=1)

    similarity = torch.exp(-(guess - truth["xy"]).square().sum(-1) / truth["tolerance"])
    oks = (similarity * seen).sum(1) / seen.sum(1).clamp(min=1)
    in_view = F.binary_cross_entropy_with_logits(verdict[:, :-1], seen, truth["known"])
    quality = F.binary_cross_entropy_with_logits(verdict[:, -1], oks.detach())
    mean_oks = oks.sum() / ranks.mean(seen.any(1).sum()).clamp(min=1)
    loss = located + 0.5 * in_view + quality + (0 if logits.bins else OKS_WEIGHT * (1 - mean_oks))
    return loss, {"located": located, "in_view": in_view, "oks": mean_oks}


def _bin_cross_entropy(logits: Tensor, position: Tensor) -> Tensor:
    target = _gaussian(logits.shape[-1] // BINS_PER_PIXEL, 1 / BINS_PER_PIXEL, position, BIN_SPREAD)
    return -(target * logits.log_softmax(-1)).sum(-1)


def _map_cross_entropy(logits: Tensor, xy: Tensor, spread: float) -> Tensor:
    """Against a round Gaussian, which is the product of one over the rows and one over the columns."""
    rows = _gaussian(logits.shape[2] * MAP_STRIDE, MAP_STRIDE, xy[..., 1], spread)
    columns = _gaussian(logits.shape[3] * MAP_STRIDE, MAP_STRIDE, xy[..., 0], spread)
    log_probabilities = logits.flatten(2).log_softmax(-1).reshape(logits.shape)
    return -((log_probabilities * columns[..., None, :]).sum(-1) * rows).sum(-1)


def _gaussian(length: int, pitch: float, mean: Tensor, spread: float) -> Tensor:
    return (-(centres(length, pitch, mean.device) - mean[..., None]).square() / (2 * spread**2)).softmax(-1)

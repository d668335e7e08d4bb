"""What MPPose learns: where each joint is, whether it is in view, and how good the pose is."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from hrpose_core.networks.mppose import BINS_PER_PIXEL, MAP_STRIDE, PoseLogits, centres
from hrpose_core.training import ranks

BIN_SPREAD = 2.0
CELL_SPREAD = 3.5


def pose_loss(logits: PoseLogits, truth: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and figures for the learning curves. `truth` is a batch from `PoseSamples`."""
    x_logits, y_logits, verdict, maps = (part.float() for part in logits)
    height, width = maps.shape[2] * MAP_STRIDE, maps.shape[3] * MAP_STRIDE
    seen, (x, y) = truth["seen"], truth["xy"].unbind(-1)

    x_bins, y_bins = (_bell(n, 1 / BINS_PER_PIXEL, at, BIN_SPREAD) for n, at in ((width, x), (height, y)))
    columns, rows = (_bell(n, MAP_STRIDE, at, CELL_SPREAD) for n, at in ((width, x), (height, y)))
    spots = (rows[..., :, None] * columns[..., None, :]).flatten(2)
    surprise = _surprise(x_logits, x_bins) + _surprise(y_logits, y_bins) + _surprise(maps.flatten(2), spots)
    located = 0.5 * (surprise * seen).sum() / ranks.mean(seen.sum()).clamp(min=1)

    guess = (torch.stack((x_logits.argmax(-1), y_logits.argmax(-1)), -1) + 0.5) / BINS_PER_PIXEL
    similarity = torch.exp(-(guess - truth["xy"]).square().sum(-1) / truth["tolerance"])
    oks = (similarity * seen).sum(1) / seen.sum(1).clamp(min=1)
    in_view = F.binary_cross_entropy_with_logits(verdict[:, :-1], seen, truth["known"])
    quality = F.binary_cross_entropy_with_logits(verdict[:, -1], oks)
    mean_oks = oks.sum() / seen.any(1).sum().clamp(min=1)
    return located + 0.5 * in_view + quality, {"located": located, "in_view": in_view, "oks": mean_oks}


def _bell(length: int, pitch: float, mean: Tensor, spread: float) -> Tensor:
    return (-(centres(length, pitch, mean.device) - mean[..., None]).square() / (2 * spread**2)).softmax(-1)


def _surprise(logits: Tensor, target: Tensor) -> Tensor:
    return -(target * logits.log_softmax(-1)).sum(-1)

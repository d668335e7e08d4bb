"""What the scout learns: a box at each cell near a person's centre, and a score that is that box's IoU."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from hrpose_core.networks.architectures import SCOUT_STRIDE
from hrpose_core.networks.mppose import centres
from hrpose_core.networks.scout import edge_distances
from hrpose_core.training import ranks
from hrpose_core.training.scout_samples import IGNORED, PERSON

TYPICAL_CELLS = 16


def scout_loss(answer: Tensor, truth: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and figures for the learning curves. `truth` is a batch from `ScoutSamples`."""
    answer = answer.float()
    used = max(int((truth["kinds"] != 0).sum(1).max()), 1)  # the rest is padding
    boxes, kinds = truth["boxes"][:, :used], truth["kinds"][:, :used, None]
    at = centres(answer.shape[-1] * SCOUT_STRIDE, SCOUT_STRIDE, answer.device)
    x0, y0, x1, y1 = boxes[..., None].unbind(2)

    columns, rows = _gaussian(at, x0, x1) * (kinds == PERSON), _gaussian(at, y0, y1)
    nearness, owner = (rows[..., :, None] * columns[..., None, :]).max(1)
    near = nearness > 0.05
    image = torch.arange(len(answer), device=answer.device)[:, None, None]
    cells = (columns.sum(-1) * rows.sum(-1)).clamp(min=1)[image, owner]
    share = (TYPICAL_CELLS / cells).sqrt()  # a large person has many cells, but must not drown the small ones
    weight = (nearness * share)[near]
    total = ranks.mean(weight.sum()).clamp(min=1)

    points = torch.stack(torch.meshgrid(at, at, indexing="xy"), -1).expand(len(answer), -1, -1, -1)[near]
    distances = edge_distances(answer).permute(0, 2, 3, 1)[near]
    guesses = torch.cat((points - distances[:, :2], points + distances[:, 2:]), 1)
    iou, giou = _iou_and_giou(guesses, boxes[image.expand_as(owner)[near], owner[near]])
    placed = ((1 - giou) * weight).sum() / total

    target = torch.zeros_like(nearness).masked_scatter(near, iou.detach()) * (1.3 * nearness).clamp(max=1)
    ignored = ((at > y0) & (at < y1) & (kinds == IGNORED)).float().mT @ ((at > x0) & (at < x1)).float() > 0
    logit = answer[:, 0]
    cross_entropy = F.binary_cross_entropy_with_logits(logit, target, reduction="none")
    focal_loss = cross_entropy * (logit.sigmoid() - target).square()  # quality focal loss (Li et al., 2020)
    found = (focal_loss * torch.where(near, share, (~ignored).float())).sum() / total
    return 5 * found + 2 * placed, {"found": found, "placed": placed, "iou": (iou * weight).sum() / total}


def _gaussian(at: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return torch.exp(-(at - (low + high) / 2).square() / (2 * (0.11 * (high - low)).clamp(min=2.5).square()))


def _iou_and_giou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of paired boxes."""
    shared = (a[:, 2:].minimum(b[:, 2:]) - a[:, :2].maximum(b[:, :2])).clamp(min=0).prod(1)
    union = (a[:, 2:] - a[:, :2]).prod(1) + (b[:, 2:] - b[:, :2]).prod(1) - shared + 1e-3
    hull = (a[:, 2:].maximum(b[:, 2:]) - a[:, :2].minimum(b[:, :2])).prod(1) + 1e-3
    return shared / union, shared / union - 1 + union / hull

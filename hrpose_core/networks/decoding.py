"""From MPPose's logits to each joint's x and y in the crop's pixels, and the probability that lies there."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from hrpose_core.networks.mppose import BINS_PER_PIXEL, MAP_STRIDE

PEAK_RADIUS = 8
"""Pixels on each side of the likeliest place that count as the same answer."""
SHARPENING = 3
RIVAL_DISTANCE = 0.17
"""As a share of the crop's height. A peak that is farther from the highest is another limb's, and does not pull."""


def read_bins(x_logits: Tensor, y_logits: Tensor) -> tuple[Tensor, Tensor]:
    radius = PEAK_RADIUS * BINS_PER_PIXEL
    (x, x_mass), (y, y_mass) = (_centroid(bins.softmax(-1), bins, radius) for bins in (x_logits, y_logits))
    return (torch.stack((x, y), 2) + 0.5) / BINS_PER_PIXEL - 0.5, (x_mass * y_mass).sqrt()


def read_peaks(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The centroid of each map's highest peak."""
    cells, radius = _probabilities(logits), PEAK_RADIUS // MAP_STRIDE
    smooth = F.avg_pool2d(cells, 3, 1, 1)
    xy, mass = _map_centroid(cells, smooth, radius)
    return _in_pixels(xy), mass


def soft_argmax(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of each sharpened map. Unlike a peak's centroid it moves smoothly, so a loss can be put on it."""
    height, width = int(logits.shape[2]), int(logits.shape[3])
    xy, _ = _map_centroid(_probabilities(SHARPENING * logits), logits, round(RIVAL_DISTANCE * height))
    near_columns, near_rows = _near(xy[..., :1], width), _near(xy[..., 1:], height)
    mass = ((near_rows[..., None, :] @ _probabilities(logits))[..., 0, :] * near_columns).sum(-1)
    return _in_pixels(xy), mass


def _probabilities(logits: Tensor) -> Tensor:
    return logits.flatten(2).softmax(-1).reshape(logits.shape)


def _in_pixels(cells: Tensor) -> Tensor:
    return (cells + 0.5) * MAP_STRIDE - 0.5


def _near(place: Tensor, length: int) -> Tensor:
    """How much of each cell along an axis counts as the same answer as `place`."""
    distances = (torch.arange(length, device=place.device).float() - place).abs()
    return (PEAK_RADIUS / MAP_STRIDE + 1 - distances).clamp(0, 1)


def _map_centroid(probabilities: Tensor, peaks: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """`_centroid` in a square window of a map."""
    by_column, by_row = peaks.amax(2), peaks.amax(3)
    near_columns, near_rows = ((_offsets(highest).abs() <= radius).float() for highest in (by_column, by_row))
    x, mass = _centroid((near_rows[..., None, :] @ probabilities)[..., 0, :], by_column, radius)
    y, _ = _centroid((probabilities @ near_columns[..., None])[..., 0], by_row, radius)
    return torch.stack((x, y), 2), mass


def _centroid(probabilities: Tensor, peaks: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """The mean place of the probability around the highest of `peaks`, and how much of it lies there."""
    offsets = _offsets(peaks)
    near = probabilities * (offsets.abs() <= radius)
    mass = near.sum(-1)
    return (near * offsets).sum(-1) / (mass + 1e-6) - offsets[..., 0], mass


def _offsets(peaks: Tensor) -> Tensor:
    """How far each place on the last axis is from the highest."""
    return torch.arange(int(peaks.shape[-1]), device=peaks.device).float() - peaks.argmax(-1, keepdim=True).float()

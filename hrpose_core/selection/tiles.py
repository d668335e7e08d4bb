"""Covers a frame with the fixed input of a detector."""

from __future__ import annotations

import itertools

import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.geometry import Crop

MIN_SCALE_SHARE = 0.8
"""Tiles may show the frame this much smaller than was asked, to spare a row or a column of them."""
SURE_IN_OVERVIEW = 40
"""The size, in input pixels, from which the overview finds a person. Tiles overlap by as much, for the smaller ones."""
EDGE = 3


def overview(frame: Size, size: Size) -> Crop:
    """The whole frame, padded at its right or bottom as detectors are trained."""
    return Crop(geometry.whole(size) * np.divide(frame, size).max(), size)


def tiles(frame: Size, size: Size, scale: float) -> list[Crop]:
    """Overlapping crops at about `scale` input pixels a frame pixel; none if the overview is near enough to that."""
    overview_step = overview(frame, size).step[0]
    extent = np.array(size) / (MIN_SCALE_SHARE * scale)
    if (extent >= frame).all():
        return []
    overlap = np.minimum(SURE_IN_OVERVIEW * overview_step, extent / 2)
    counts = np.ceil((frame - overlap) / (extent - overlap)).clip(1).astype(int)
    # As many tiles may show the frame larger, for the same work.
    step = max(((frame + (counts - 1) * overlap) / counts / size).max(), 1)
    extent = step * np.array(size)
    xs, ys = (np.linspace(0, max(spare, 0), count) for spare, count in zip(frame - extent, counts, strict=True))
    return [Crop(np.r_[x, y, extent + (x, y)], size) for y, x in itertools.product(ys, xs)]


def cut_by_tile(boxes: Array, tile: Crop, frame: Size) -> Array:
    """Which boxes reach an edge of the tile beyond which the frame goes on: another view has those people whole."""
    margin = EDGE * tile.step[0]
    before = (boxes[:, :2] < tile.box[:2] + margin) & (tile.box[:2] > margin)
    after = (boxes[:, 2:] > tile.box[2:] - margin) & (tile.box[2:] < np.subtract(frame, margin))
    return (before | after).any(1)

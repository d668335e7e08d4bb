"""The views of a frame that a glance takes, and how they are shared out among frames of video."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hrpose_core.arrays import Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.geometry import Crop

SIZE_MULTIPLE = 32
LEVELS, LEVEL_RATIO = 4, 2.5
HANDOVER_SIZE = 200
"""A person who is this many pixels large in one level is looked for in the next, smaller level too."""
STRIPS, STRIP_OVERLAP = 2, 64


class View(NamedTuple):
    crop: Crop
    min_size: float = 0.0
    """Smaller boxes, in the view's own pixels, are left to a finer view."""


def pyramid(frame: Size, scale: float, tallest: float) -> list[View]:
    """The whole frame at `scale`, and smaller again until someone as tall as the frame is about `tallest`."""
    scales = [scale]
    while len(scales) < LEVELS and scales[-1] * frame[1] > 1.25 * tallest:
        scales.append(scales[-1] / LEVEL_RATIO)
    crops = [Crop(geometry.whole(frame), geometry.scaled(frame, each, SIZE_MULTIPLE)) for each in scales]
    return [View(crops[0]), *(View(crop, HANDOVER_SIZE / LEVEL_RATIO) for crop in crops[1:])]


def in_parts(levels: list[View]) -> list[list[View]]:
    """A pyramid as parts of like cost: the smaller levels together, and the largest in strips.

    Whoever is wider than the strips' overlap may be whole in none, so the next level answers for them.
    """
    finest, axis = levels[0].crop, int(np.argmax(levels[0].crop.size))
    length = finest.size[axis]
    across = int(geometry.round_up((length + (STRIPS - 1) * STRIP_OVERLAP) / STRIPS, SIZE_MULTIPLE))
    if len(levels) == 1 or across > 0.7 * length:
        return [levels]
    parts = [[View(levels[1].crop, STRIP_OVERLAP / LEVEL_RATIO), *levels[2:]]]
    for start in np.linspace(0, length - across, STRIPS).round():
        box = finest.box.copy()
        box[axis::2] = np.array((start, start + across)) * finest.step[axis]
        parts.append([View(Crop(box, (finest.size[0], across) if axis else (across, finest.size[1])))])
    return parts

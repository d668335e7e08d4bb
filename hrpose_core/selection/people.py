"""One box a person, from maps that give each cell a score and a box."""

from __future__ import annotations

import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.results import Regions

SAME_BOX = 0.5


def candidates(scores: Array, reach: Array, glance: Size, frame: Size, threshold: float, least_size: float) -> Regions:
    """The box of each cell that scores enough, and not only of peaks: in a crowd, people share one.

    `reach` is to the left, top, right and bottom; it and `least_size` are in glance pixels.
    """
    y, x = np.nonzero(scores >= threshold)
    boxes = (np.c_[x, y, x, y] + 0.5) * (glance[0] / scores.shape[1]) + reach[:, y, x].T * (-1, -1, 1, 1)
    large = geometry.extents(boxes).max(1) > least_size
    return Regions(geometry.clip(geometry.rescale(boxes[large], glance, frame), frame), scores[y, x][large])


def one_box_a_person(found: list[Regions], most: int) -> Regions:
    """The surest boxes, each averaged with the lesser ones that it replaces."""
    boxes, scores = np.concatenate([f.boxes for f in found]), np.concatenate([f.scores for f in found])
    people: list[Array] = []
    while len(boxes) and len(people) < most:
        best = scores.argmax()
        same = geometry.overlaps(boxes[best, None], boxes)[0] > SAME_BOX
        same[best] = True
        people.append(np.append(np.average(boxes[same], axis=0, weights=scores[same] ** 3), scores[best]))
        boxes, scores = boxes[~same], scores[~same]
    rows = np.reshape(people, (-1, 5))
    return Regions(rows[:, :4], rows[:, 4])

"""One box a person, from maps that give each cell a score and a box."""

from __future__ import annotations

import cv2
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


def surest_boxes(found: Regions, most_iou: float) -> Array:
    """Non-maximum suppression: the indices of the boxes that no surer one overlaps by more than `most_iou`."""
    corners_and_extents = np.c_[found.boxes[:, :2], geometry.extents(found.boxes)]
    return np.array(cv2.dnn.NMSBoxes(corners_and_extents.tolist(), found.scores.tolist(), 0, most_iou), int).ravel()


def one_box_a_person(found: list[Regions]) -> Regions:
    """The surest boxes, each averaged with the lesser ones that it replaces."""
    cells = Regions.join(found)
    best = surest_boxes(cells, SAME_BOX)
    if not len(best):
        return Regions()
    same = geometry.overlaps(cells.boxes[best], cells.boxes) > SAME_BOX
    same[np.arange(len(best)), best] = True
    votes = (same & (same.cumsum(0) == 1)) * cells.scores**3  # a box counts for the surest that replaces it
    return Regions(votes @ cells.boxes / votes.sum(1, keepdims=True).clip(1e-9), cells.scores[best])

"""One box a person, from maps that give each cell a score and a box."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.results import Regions

SAME_BOX = 0.5
MOST_CANDIDATES = 600
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def candidates(scores: Array, reach: Array, glance: Size, frame: Size, threshold: float) -> Regions:
    """The box of each peak of `scores`. `reach` is in glance pixels to the left, top, right and bottom."""
    y, x = np.nonzero((scores >= threshold) & (scores == cv2.dilate(scores, _NEIGHBOURS)))
    centres = (np.c_[x, y, x, y] + 0.5) * (glance[0] / scores.shape[1])
    boxes = geometry.rescale(centres + reach[:, y, x].T * (-1, -1, 1, 1), glance, frame)
    return Regions(geometry.clip(boxes, frame), scores[y, x].astype(float))


def one_box_a_person(found: list[Regions], most: int) -> Regions:
    """The surest boxes, each averaged with the lesser ones that it replaces."""
    boxes, scores = np.concatenate([f.boxes for f in found]), np.concatenate([f.scores for f in found])
    order = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]
    boxes, scores = boxes[order], scores[order]
    same = geometry.overlaps(boxes, boxes) > SAME_BOX
    free = same.diagonal().copy()  # a box without area is not even like itself
    kept: list[int] = []
    averaged = []
    while free.any() and len(kept) < most:
        kept.append(int(free.argmax()))
        votes = same[kept[-1]] & free
        averaged.append(np.average(boxes[votes], axis=0, weights=scores[votes] ** 3))
        free &= ~votes
    return Regions(np.reshape(averaged, (-1, 4)), scores[kept])

"""One box a person, from maps that give each cell a score and a box, or from a known pose."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.anatomy.similarity import body_boxes, tilts
from hrpose_core.arrays import Array, Size
from hrpose_core.imaging import geometry
from hrpose_core.results import Poses, Regions

NMS_IOU = 0.5
MIN_TILT = np.radians(25)
"""Readers are trained on this much tilt, and a crop that is not turned stays sharper."""


def candidates(scores: Array, edge_distances: Array, glance: Size, threshold: float) -> Regions:
    """The box of each cell that scores enough, and not only of peaks: in a crowd, people share one.

    `scores` is [h, w]. `edge_distances` is [4, h, w], to the left, top, right and bottom. Both it and the boxes are in
    glance pixels.
    """
    y, x = np.nonzero(scores >= threshold)
    centres = (np.c_[x, y, x, y] + 0.5) * (glance[0] / scores.shape[1])
    return Regions(geometry.grown(centres, edge_distances[:, y, x].T), scores[y, x])


def box_nms_indices(found: Regions, max_iou: float) -> Array:
    """Non-maximum suppression: the indices of the boxes that no surer one overlaps by more than `max_iou`."""
    corners_and_extents = np.c_[found.boxes[:, :2], geometry.extents(found.boxes)]
    return np.array(cv2.dnn.NMSBoxes(corners_and_extents.tolist(), found.scores.tolist(), 0, max_iou), int).ravel()


def box_voting(found: list[Regions]) -> Regions:
    """Non-maximum suppression with box voting: each kept box is averaged with those that it suppresses."""
    cells = Regions.join(found)
    best = box_nms_indices(cells, NMS_IOU)
    if not len(best):
        return Regions()
    same = geometry.iou(cells.boxes[best], cells.boxes) > NMS_IOU
    same[np.arange(len(best)), best] = True
    votes = (same & (same.cumsum(0) == 1)) * cells.scores**3  # a box counts for the surest that replaces it
    return Regions(votes @ cells.boxes / votes.sum(1, keepdims=True).clip(1e-9), cells.scores[best])


def upright_regions(people: Poses, frame: Size) -> Regions:
    """A box for each known pose, turned so that the torso is upright in it."""
    boxes, angles = geometry.clip(body_boxes(people), frame), tilts(people)
    rotated_boxes = np.c_[np.zeros(len(people)), geometry.extents(boxes)]
    for index in np.flatnonzero((np.abs(angles) > MIN_TILT) & (geometry.areas(boxes) > 1)).tolist():
        rotation, person = geometry.rotation(angles[index]), people.select([index])
        (box,) = body_boxes(Poses(np.dstack((person.xy @ rotation, person.joints[..., 2])), person.scores))
        box = geometry.box_at(rotation @ geometry.middles(box), geometry.extents(box))
        boxes[index], rotated_boxes[index] = (
            geometry.turned_hull(box, angles[index]),
            (angles[index], *geometry.extents(box)),
        )
    return Regions(boxes, people.scores, rotated_boxes=rotated_boxes)

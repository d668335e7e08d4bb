"""Recall by person height, for the glance and for the whole pipeline."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from hrpose_core.anatomy.similarity import keypoint_similarity
from hrpose_core.arrays import Array
from hrpose_core.imaging import geometry
from hrpose_core.labels import Photo
from hrpose_core.results import Poses, Regions

HEIGHTS = (0, 50, 100, 200, 400, np.inf)
MIN_IOU = MIN_OKS = 0.5
MIN_COVERED = 0.9


def people_found(photo: Photo, regions: Regions, poses: Poses) -> Array:
    """A row for each posed person: their height, whether the glance chose them, whether a pose fits them."""
    boxes, joints = photo.boxes[photo.posed], photo.joints[photo.posed]
    xy, weights = joints[:, None, :, :2], (joints[:, None, :, 2] > 0) / (joints[:, None, :, 2:] > 0).sum(2)
    if regions.are_clusters:
        inside = ((xy >= regions.boxes[:, None, :2]) & (xy < regions.boxes[:, None, 2:])).all(3)
        chosen = (inside * weights).sum(2) >= MIN_COVERED
    else:
        chosen = geometry.iou(boxes, regions.boxes) >= MIN_IOU
    oks = (keypoint_similarity(xy, poses.xy, photo.areas[photo.posed, None]) * weights).sum(2)
    return np.column_stack((geometry.extents(boxes)[:, 1], chosen.any(1), (oks >= MIN_OKS).any(1)))


def recall_by_height(found: Array) -> dict[str, dict[str, float]]:
    """Heights without people are left out."""
    table = {}
    for low, high in pairwise(HEIGHTS):
        rows = found[(found[:, 0] >= low) & (found[:, 0] < high)]
        if len(rows):
            name = f"{low}-{high} px" if high < np.inf else f"from {low} px"
            table[name] = {
                "people": len(rows),
                "glance": rows[:, 1].mean().item(),
                "pipeline": rows[:, 2].mean().item(),
            }
    return table

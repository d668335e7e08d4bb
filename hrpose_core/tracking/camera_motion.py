"""How the picture as a whole has moved since the last frame, by optical flow on a thumbnail."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame

THUMBNAIL_SIDE = 240
CHANGED_LEVELS, STILL_LEVELS = 40, 12
STILL_SHARE = 0.02
"""A camera is at rest if less of the background than this has changed at all."""
SUDDEN_RATIO, SUDDEN_SHARE = 2.0, 0.04
MIN_POINTS = 8
_GRID = np.dstack(np.meshgrid((np.arange(10) + 0.5) / 10, (np.arange(6) + 0.5) / 6)).reshape(-1, 2)


class Motion(NamedTuple):
    affine: Array | None = None
    """[2, 3], from the last frame's pixels to this one's; None if the camera is at rest, or nothing tells."""
    is_cut: bool = False
    """This frame does not carry on from the last: it is the first, of another size, or of another scene."""


class CameraMotion:
    def __init__(self) -> None:
        self._last: Pixels = np.zeros((0, 0), np.uint8)
        self._size: Size = (0, 0)
        self._usual_change = 0.0

    def __call__(self, frame: HostFrame, people: Array) -> Motion:
        """`people` are boxes in the last frame, which tell nothing of the camera."""
        size = geometry.scaled(frame.size, min(THUMBNAIL_SIDE / max(frame.size), 1), 1)
        last, last_size = self._last, self._size
        self._last, self._size = cv2.blur(frame.thumbnail(size), (2, 2)), frame.size
        if last_size != frame.size:
            return Motion(is_cut=True)
        background = np.ones(last.shape, bool)
        for x0, y0, x1, y1 in (
            geometry.grown(geometry.rescale(people, frame.size, size), np.array((3, 3, 4, 4))).clip(0).astype(int)
        ):
            background[y0:y1, x0:x1] = False
        difference = cv2.absdiff(self._last, last)
        change = int(np.count_nonzero(difference > CHANGED_LEVELS)) / difference.size
        is_sudden = change > SUDDEN_RATIO * self._usual_change + SUDDEN_SHARE
        self._usual_change += 0.3 * (change - self._usual_change)
        if np.count_nonzero(background & (difference > STILL_LEVELS)) <= STILL_SHARE * np.count_nonzero(background):
            return Motion()
        affine = _similarity_between(last, self._last, background)
        if affine is None:
            return Motion(is_cut=is_sudden)
        shifts = (_GRID * size) @ (affine[:, :2] - np.eye(2)).T + affine[:, 2]
        if np.abs(shifts).max() < 0.15:  # the camera is at rest, and only things before it moved
            return Motion()
        return Motion(np.column_stack((affine[:, :2], affine[:, 2] * np.divide(frame.size, size))))


def _similarity_between(before: Pixels, after: Pixels, background: Array) -> Array | None:
    """The shift, turn and zoom that most points of the background agree on."""
    points = (_GRID * before.shape[::-1]).astype(np.float32)
    points = points[background[points[:, 1].astype(int), points[:, 0].astype(int)]]
    if len(points) < MIN_POINTS:
        return None
    moved, found, error = cv2.calcOpticalFlowPyrLK(before, after, points, points.copy(), winSize=(13, 13), maxLevel=3)
    good = (found[:, 0] > 0) & (error[:, 0] < CHANGED_LEVELS / 2)
    if good.sum() < MIN_POINTS:
        return None
    affine, agreeing = cv2.estimateAffinePartial2D(points[good], moved[good], ransacReprojThreshold=0.5, maxIters=100)
    return affine if affine is not None and agreeing.sum() >= max(MIN_POINTS, good.sum() / 3) else None

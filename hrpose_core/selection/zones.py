"""The part of a picture that `watch` and `ignore` leave to be looked at."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.configuration.polygons import read_polygons
from hrpose_core.imaging import geometry
from hrpose_core.imaging.quarter_turn import QuarterTurn
from hrpose_core.results import Poses

CELLS = 512
"""The mask has this many cells along each side."""
MIN_JOINT_SHARE, MIN_BOX_SHARE = 1 / 3, 0.15
"""How much of a person must be watched. It is under half, to keep someone who passes an ignored poster."""
WINDOW_MARGIN = 0.02
"""The glance sees this share of the sides beyond the watched part, so that people on its edge are found."""


class Zones:
    """For a frame that was turned by `degrees`; the polygons are in the camera's own picture."""

    def __init__(self, watch: tuple[str, ...], ignore: tuple[str, ...], degrees: int) -> None:
        watched, ignored = read_polygons("watch", watch), read_polygons("ignore", ignore)
        self.camera_mask = np.full((CELLS, CELLS), 0 if watched else 1, np.uint8)
        """1 where people count."""
        for polygons, value in ((watched, 1), (ignored, 0)):
            for polygon in polygons:  # one at a time, or their overlaps would cancel
                cv2.fillPoly(self.camera_mask, [np.round(np.multiply(polygon, CELLS - 1)).astype(np.int32)], [value])
        self._mask = QuarterTurn(degrees, (CELLS, CELLS)).image(self.camera_mask)
        self._sums = cv2.integral(self._mask)
        x, y, width, height = cv2.boundingRect(self._mask)
        self._bounds = np.array((x, y, x + width, y + height)) / CELLS

    def window(self, frame: Size) -> Array:
        """The box of whole pixels that the glance must cover."""
        box = geometry.grown(self._bounds, WINDOW_MARGIN) * np.tile(frame, 2)
        return geometry.clip(np.r_[np.floor(box[:2]), np.ceil(box[2:])], frame)

    def admit_boxes(self, boxes: Array, frame: Size) -> Array:
        """[boxes]: which may hold someone who counts."""
        cells = geometry.clip(geometry.rescale(boxes, frame, (CELLS, CELLS)), (CELLS, CELLS)).round().astype(int)
        x0, y0, x1, y1 = cells.T
        watched = self._sums[y1, x1] - self._sums[y0, x1] - self._sums[y1, x0] + self._sums[y0, x0]
        return watched >= MIN_BOX_SHARE * geometry.areas(cells)

    def admit_poses(self, poses: Poses, frame: Size) -> Array:
        """[people]: who counts. Their joints must be inside the frame."""
        x, y = ((poses.xy + 0.5) / frame * CELLS).astype(int).transpose(2, 0, 1)
        return (self._mask[y, x] * poses.seen).sum(1) >= MIN_JOINT_SHARE * poses.seen.sum(1)


@lru_cache(64)
def zones_of(watch: tuple[str, ...], ignore: tuple[str, ...], degrees: int) -> Zones | None:
    """None if the whole picture counts."""
    return Zones(watch, ignore, degrees) if "".join(watch + ignore).strip() else None

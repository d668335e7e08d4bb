"""The quarter turns between a camera's picture and the upright one that the networks see."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.geometry import Crop

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class QuarterTurn:
    """Turns a picture of `size` clockwise by `degrees`: 0, 90, 180 or 270."""

    degrees: int
    size: Size

    @property
    def turned_size(self) -> Size:
        return self.sides(self.size)

    @property
    def back(self) -> QuarterTurn:
        return QuarterTurn(-self.degrees % 360, self.turned_size)

    def sides(self, size: Size) -> Size:
        return (size[1], size[0]) if self.degrees in (90, 270) else size

    def points(self, points: Array) -> Array:
        """[..., 2], from the picture to the turned one."""
        if not self.degrees:
            return points
        middle, turned_middle = (np.subtract(size, 1) / 2 for size in (self.size, self.turned_size))
        return (points - middle) @ geometry.rotation(math.radians(self.degrees)).round().T + turned_middle

    def boxes(self, boxes: Array) -> Array:
        """[..., 4]. A box's corners lie between pixels, half a pixel from the points of the same numbers."""
        if not self.degrees:
            return boxes
        a, b = (self.points(corners - 0.5) + 0.5 for corners in (boxes[..., :2], boxes[..., 2:]))
        return np.concatenate((np.minimum(a, b), np.maximum(a, b)), -1)

    def crop(self, crop: Crop) -> Crop:
        """The crop of the turned picture that shows the same."""
        if not self.degrees:
            return crop
        box = geometry.box_at(geometry.middles(self.boxes(crop.box)), geometry.extents(crop.box))
        return replace(crop, box=box, angle=crop.angle + math.radians(self.degrees))

    def image(self, image: Pixels) -> Pixels:
        return cv2.rotate(image, _ROTATIONS[self.degrees]) if self.degrees else image

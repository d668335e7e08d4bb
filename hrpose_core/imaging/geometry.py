"""Image geometry, and its one convention.

A point puts pixel p's centre at p, as OpenCV and CameraInfo do. A box is (x0, y0, x1, y1) and
covers the pixels from x0 up to but not including x1, as a slice does.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from hrpose_core.arrays import Array, Size

PERSON_MARGIN = 1.25
"""How much larger than a person's box their crop is; nearly all top-down models are trained with this."""


@dataclass(frozen=True)
class Crop:
    """A box of a frame, resampled to `size`. The box may reach outside the frame."""

    box: Array
    size: Size
    mirrored: bool = False
    angle: float = 0.0
    """Radians by which the box is turned clockwise about its middle, as is a person who is upright in the crop."""

    @classmethod
    def around(cls, person: Array, size: Size, angle: float = 0.0) -> Crop:
        """The smallest undistorted crop that holds a person's box with the usual margin."""
        step = PERSON_MARGIN * max((extents(person) / size).max(), 1e-3)
        return cls(box_at(middles(person), step * np.array(size)), size, angle=angle)

    @classmethod
    def holding(cls, box: Array, size: Size) -> Crop:
        """Where `size` has another shape than the box, it takes in more of the frame rather than stretch people."""
        step = (extents(box) / size).max()
        return cls(box_at(middles(box), step * np.array(size)), size)

    def mirror(self) -> Crop:
        return replace(self, mirrored=not self.mirrored)

    @property
    def step(self) -> Array:
        """Frame pixels per crop pixel, along x and y."""
        return extents(self.box) / self.size

    @property
    def affine(self) -> Array:
        """The 2 x 3 matrix that takes a point of the crop to the frame."""
        linear = rotation(self.angle) * self.step * (-1 if self.mirrored else 1, 1)
        return np.column_stack((linear, middles(self.box) - 0.5 - linear @ np.subtract(self.size, 1) / 2))

    @property
    def hull(self) -> Array:
        """The upright box around it."""
        return turned_hull(self.box, self.angle) if self.angle else self.box

    def to_frame(self, points: Array) -> Array:
        affine = self.affine
        return points @ affine[:, :2].T + affine[:, 2]


def rotation(angle: float) -> Array:
    """Turns a column vector clockwise as seen in a picture, whose y points down."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array(((cos, -sin), (sin, cos)))


def turned_hull(box: Array, angle: float) -> Array:
    return box_at(middles(box), np.abs(rotation(angle)) @ extents(box))


def whole(size: Size) -> Array:
    return np.array((0, 0, *size), float)


def extents(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def middles(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Array) -> Array:
    return extents(boxes).clip(0).prod(-1)


def xywh(box: Array) -> list[float]:
    return [*box[:2].tolist(), *extents(box).tolist()]


def box_at(middle: Array, extent: Array) -> Array:
    return np.concatenate((middle - extent / 2, middle + extent / 2), -1)


def grown(boxes: Array, margins: Array | float) -> Array:
    """Boxes [..., 4] with each side moved outwards, by one margin or by four: left, top, right and bottom."""
    return boxes + margins * np.array((-1, -1, 1, 1))


def clip(boxes: Array, size: Size) -> Array:
    return boxes.clip(0, (*size, *size))


def rescale(boxes: Array, source: Size, target: Size) -> Array:
    """Boxes of an image of size `source`, in the same image at size `target`."""
    return boxes * np.tile(np.divide(target, source), 2)


def hull(boxes: Array) -> Array:
    return np.concatenate((boxes[:, :2].min(0), boxes[:, 2:].max(0)))


def bounds(points: Array, chosen: Array) -> Array:
    """The box around the chosen points [..., n, 2]; around all of them where none is chosen."""
    chosen = (chosen | ~chosen.any(-1, keepdims=True))[..., None]
    return np.concatenate((np.where(chosen, points, np.inf).min(-2), np.where(chosen, points, -np.inf).max(-2) + 1), -1)


def intersections(a: Array, b: Array) -> Array:
    """[n, m]: the area that each of the boxes `a` [n, 4] shares with each of `b` [m, 4]."""
    return (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(-1)


def iou(a: Array, b: Array) -> Array:
    """[n, m]: the intersection over union (IoU) of boxes `a` [n, 4] with boxes `b` [m, 4]."""
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared + 1e-9)


def round_up(lengths: Array | float, multiple: int) -> Array:
    return np.ceil(np.divide(lengths, multiple)).astype(int) * multiple


def scaled(size: Size, scale: float, multiple: int) -> Size:
    """`size` times `scale`, rounded to the multiples of `multiple` that a network needs."""
    width, height = (max(round(side * scale / multiple), 1) * multiple for side in size)
    return width, height

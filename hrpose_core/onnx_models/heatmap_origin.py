"""Finds out where in its cell a heatmap model places a value. No file says so, and a wrong guess costs 0.04 AP.

A picture and its mirror image have their joints mirrored about the middle. A model that puts values at the corners of
cells, if read as if at their centres, has them all too far to the right, by nearly half a cell.
"""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array, Pixels, Size

SURE_JOINT, MIN_JOINTS = 0.3, 30
_FIGURES = 8
_SKIN, _SHIRT, _TROUSERS, _DARK = (135, 165, 215), (150, 80, 40), (60, 50, 45), (25, 25, 30)
_STROKES = (  # of a figure's left half: x and y from and to, and thickness, as shares of its height
    ((0.05, 0.52, 0.08, 0.73), 0.085, _TROUSERS),
    ((0.08, 0.73, 0.09, 0.94), 0.065, _TROUSERS),
    ((0.09, 0.97, 0.12, 0.98), 0.04, _DARK),
    ((0.0, 0.08, 0.0, 0.18), 0.05, _SKIN),
    ((0.05, 0.22, 0.04, 0.47), 0.11, _SHIRT),
    ((0.11, 0.2, 0.17, 0.35), 0.06, _SHIRT),
    ((0.17, 0.35, 0.2, 0.51), 0.04, _SKIN),
    ((0.0, 0.045, 0.0, 0.05), 0.1, _DARK),
    ((0.0, 0.065, 0.0, 0.09), 0.085, _SKIN),
    ((0.018, 0.062, 0.022, 0.062), 0.012, _DARK),
    ((0.0, 0.105, 0.012, 0.105), 0.007, _DARK),
)


def has_corner_origin(read: Callable[[list[Pixels]], Array], size: Size, stride: float) -> bool:
    """`read` gives joints [images, 17, 3], with values at the cells' centres. False if it finds no figure."""
    figures = [_figure(size, number) for number in range(_FIGURES)]
    plain, mirrored = read(figures), read([cv2.flip(figure, 1) for figure in figures])[:, COCO.mirror]
    bias = (plain[..., 0] + mirrored[..., 0] - (size[0] - 1)) / 2
    sure = (np.minimum(plain[..., 2], mirrored[..., 2]) > SURE_JOINT) & (np.abs(bias) < 2 * stride)
    return bool(sure.sum() >= MIN_JOINTS and np.median(bias[sure]) > (stride - 1) / 4)


def _figure(size: Size, number: int) -> Pixels:
    """Each is of another height and at another place, so that the cells' grid cancels out."""
    height = size[1] * (0.72 + 0.015 * number)
    top = np.array((size[0] / 2 + 1.3 * number - 4, (size[1] - height) / 2))
    image = np.full((size[1], size[0], 3), 190, np.uint8)
    for stroke, thickness, colour in _STROKES:
        for side in (1, -1):
            start, end = (top + height * np.reshape(stroke, (2, 2)) * (side, 1)).round().astype(int).tolist()
            cv2.line(image, start, end, colour, max(round(thickness * height), 1), cv2.LINE_AA)
    return image

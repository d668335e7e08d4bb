"""The ROI heatmap selector of Manousis, Passalis and Tefas (2023), equations 2 to 6."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.imaging import geometry
from hrpose_core.results import Regions

FILTER = (5, 5)
MAX_PIXELS = 3840 * 2160


def activity(joint_maps: Array, threshold: float) -> Array:
    """Equation 2 and what follows it: the joints' maps summed, cleared below `threshold`, and smoothed."""
    summed = joint_maps.sum(0)
    smooth = cv2.blur(np.where(summed < threshold, 0, summed), FILTER, borderType=cv2.BORDER_CONSTANT)
    return np.where(smooth < 0.01 * threshold, 0, smooth)  # the filter's running sums leave dust


def single_region(heatmap: Array, frame: Size, read_height: int, multiple: int) -> Regions:
    """Equations 3 to 6: one box around all activity, to be read `read_height` pixels high."""
    x, y, width, height = cv2.boundingRect((heatmap > 0).astype(np.uint8))
    if not width:
        return Regions()
    box = geometry.rescale(np.array((x, y, x + width, y + height)), (heatmap.shape[1], heatmap.shape[0]), frame)
    return Regions(box[None], np.array([min(heatmap.max(), 1)]), [at_height(box, read_height, multiple)])


def at_height(box: Array, height: int, multiple: int) -> Size:
    """The box's size when scaled to `height`; less only for a sliver, which would take all memory."""
    across, down = geometry.extents(box)
    return geometry.scaled((across, down), min(height / down, (MAX_PIXELS / (across * down)) ** 0.5), multiple)

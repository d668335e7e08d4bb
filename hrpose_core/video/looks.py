"""What people wear, as a colour for each part of the body. It tells apart people whom position cannot."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.frame import HostFrame
from hrpose_core.results import Poses
from hrpose_core.skeleton import COCO

PARTS = np.array(
    [
        COCO.indices((start.format(side), end.format(side, other)))
        for side, other in (("left", "right"), ("right", "left"))
        for start, end in (
            ("{}_shoulder", "{1}_hip"),
            ("{}_shoulder", "{0}_elbow"),
            ("{}_hip", "{0}_knee"),
            ("{}_knee", "{0}_ankle"),
        )
    ]
)
_ALONG = np.linspace(0.2, 0.8, 6)[:, None]
UNKNOWN_DIFFERENCE = 30.0


def looks_of(poses: Poses, frame: HostFrame) -> Array:
    """[people, parts, 3]; NaN for a part that is not seen."""
    start, end = poses.xy[:, PARTS[:, 0], None], poses.xy[:, PARTS[:, 1], None]
    colours = frame.colours(start + _ALONG * (end - start)).mean(2)
    return np.where(poses.seen[:, PARTS].all(2, keepdims=True), colours, np.nan)


def differences(a: Array, b: Array) -> Array:
    """[a, b]: the mean difference in grey levels, over the parts that both show."""
    by_part = np.abs(a[:, None] - b).mean(3)
    return (np.nansum(by_part, 2) + 0.5 * UNKNOWN_DIFFERENCE) / (np.isfinite(by_part).sum(2) + 0.5)


def blend(old: Array, new: Array, share: Array) -> Array:
    return np.where(np.isnan(old), new, np.where(np.isnan(new), old, old + share * (new - old)))

"""What people look like, as a colour for each part of the body. It tells apart people whom position cannot."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Poses

SAMPLES_PER_LINE = 20
SCATTER = 0.02
"""How far samples lie beside their line, as a share of the person's height."""
CHROMA_WEIGHT = 4
"""Lightness changes with the light far more than hue does."""
UNKNOWN_DISTANCE = 18.0

_PARTS = (  # each has two lines between joints; the head's run from the ears up through the hair
    (("left_ear", "left_shoulder"), ("right_ear", "right_shoulder")),
    (("left_shoulder", "right_hip"), ("right_shoulder", "left_hip")),
    (("left_shoulder", "left_elbow"), ("right_shoulder", "right_elbow")),
    (("left_hip", "left_knee"), ("right_hip", "right_knee")),
    (("left_knee", "left_ankle"), ("right_knee", "right_ankle")),
)
PARTS = len(_PARTS)
_LINES = np.array([[COCO.indices(line) for line in part] for part in _PARTS])  # [parts, 2 lines, 2 ends]
_ALONG = np.array([np.linspace(*span, SAMPLES_PER_LINE) for span in ((-0.4, 0), *[(0.1, 0.9)] * (PARTS - 1))])
_ASIDE = np.random.default_rng(0).uniform(-SCATTER, SCATTER, (SAMPLES_PER_LINE, 2))


def describe(poses: Poses, sizes: Array, frame: HostFrame) -> Array:
    """[people, parts, 3]: mean colours in weighted CIELAB; NaN for a part that is not seen."""
    start, end = poses.xy[:, _LINES[..., 0], None], poses.xy[:, _LINES[..., 1], None]
    points = start + _ALONG[:, None, :, None] * (end - start) + sizes[:, None, None, None, None] * _ASIDE
    colours = frame.colours(points)  # [people, parts, lines, samples, 3]
    by_line = cv2.cvtColor(colours.reshape(1, -1, 3), cv2.COLOR_BGR2Lab).reshape(colours.shape).mean(3)
    seen: Array = np.all(poses.seen[:, _LINES], 3, keepdims=True)
    means = (by_line * seen).sum(2) / np.where(seen.any(2), seen.sum(2), np.nan)
    return means * (1, CHROMA_WEIGHT, CHROMA_WEIGHT)


def distances(a: Array, b: Array) -> Array:
    """[a, b]: the mean difference over the parts that both show, drawn towards a middling one if those are few."""
    by_part = np.abs(a[:, None] - b).mean(3)
    return (np.nansum(by_part, 2) + 0.5 * UNKNOWN_DISTANCE) / (np.isfinite(by_part).sum(2) + 0.5)


def blend(old: Array, new: Array, share: Array) -> Array:
    return np.where(np.isnan(old), new, np.where(np.isnan(new), old, old + share * (new - old)))

"""A person's place and heading, for planners. Both come from the joints that are seen."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array
from hrpose_core.depth import rigid
from hrpose_core.imaging import geometry

_LEVELS = {
    "hip": 0.0,
    "shoulder": 0.5,
    "knee": -0.4,
    "ear": 0.68,
    "eye": 0.7,
    "ankle": -0.8,
    "elbow": 0.22,
    "wrist": 0.0,
}
"""Metres above the hips of someone who stands. The first of these that is seen tells where the hips are."""
_PAIRS = np.array([COCO.indices((f"left_{part}", f"right_{part}")) for part in _LEVELS])
_HEIGHTS = np.array(list(_LEVELS.values()))
_ACROSS = np.array([{"hip": 1, "shoulder": 1, "ear": 0.01, "eye": 0.01}.get(part, 0) for part in _LEVELS])
"""How much each pair says of where the body's left is: the head counts only where the torso is not seen."""


class Axes(NamedTuple):
    """Which ways are forward and up in a frame."""

    forward: Array
    up: Array

    @classmethod
    def of(cls, target_frame: str, rotate: int) -> Axes:
        """Follows REP-103's conventions. An empty name is the image's own optical frame."""
        if target_frame and "optical" not in target_frame:
            return cls(np.array((1.0, 0, 0)), np.array((0, 0, 1.0)))
        return cls(np.array((0, 0, 1.0)), np.r_[geometry.rotation(np.radians(-rotate)).round() @ (0, -1), 0])


def body_poses(xyz: Array, up: Array, camera: Array) -> Array:
    """[people, 7]: the hips' midpoint, and a quaternion with x out of the chest and z towards the head.

    `xyz` [people, 17, 3] is NaN where not seen. Where the joints do not tell, a body is upright and faces `camera`.
    """
    pairs = xyz[:, _PAIRS]  # [people, levels, left and right, 3]
    counts = np.isfinite(pairs[..., :1]).sum(2)
    middles = np.nansum(pairs, 2) / np.where(counts > 0, counts, np.nan)
    level = (counts[..., 0] > 0).argmax(1)
    hips = middles[np.arange(len(xyz)), level] - _HEIGHTS[level, None] * up
    spine = rigid.unit(np.nan_to_num(middles[:, 1] - middles[:, 0]) + 1e-4 * up)
    left = _ACROSS @ np.nan_to_num(pairs[:, :, 0] - pairs[:, :, 1]) + 1e-6 * np.cross(spine, camera - hips)
    forward = rigid.unit(np.cross(left, spine))
    return np.column_stack((hips, rigid.quaternions(np.stack((forward, np.cross(spine, forward), spine), 2))))


def yaws(bodies: Array, axes: Axes) -> Array:
    """[people]: radians from `axes.forward` to where the chest faces, anticlockwise as seen from above."""
    chests = rigid.rotation_matrices(bodies[:, 3:])[..., 0]
    return np.arctan2(chests @ np.cross(axes.up, axes.forward), chests @ axes.forward)

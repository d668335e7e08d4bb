"""A person's place and heading, for planners."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import Array

_UP, _LEFT_WHEN_FACING_THE_CAMERA = np.array((0, -1.0, 0)), np.array((1.0, 0, 0))


def body_pose(torso: Array) -> Array:
    """The hips' midpoint and a quaternion (x, y, z, w) with x out of the chest and z towards the head."""
    shoulders, hips = torso[:2], torso[2:]
    # A small nudge decides only where the torso gives no direction.
    up = _unit(shoulders.mean(0) - hips.mean(0) + 1e-4 * _UP)
    left = shoulders[0] - shoulders[1] + hips[0] - hips[1] + 1e-4 * _LEFT_WHEN_FACING_THE_CAMERA
    forward = _unit(np.cross(left, up))
    turn = cv2.Rodrigues(np.column_stack((forward, np.cross(up, forward), up)))[0].ravel()
    half_angle = np.linalg.norm(turn) / 2
    return np.r_[hips.mean(0), _unit(turn) * np.sin(half_angle), np.cos(half_angle)]


def headings(bodies: Array) -> Array:
    """Radians from facing along the optical axis, anticlockwise as seen from above an upright camera."""
    x, y, z, w = bodies[:, 3:].T
    chest_right, chest_forward = 1 - 2 * (y**2 + z**2), 2 * (x * z - w * y)  # the rotation matrix's first column
    return np.arctan2(-chest_right, chest_forward)


def _unit(vector: Array) -> Array:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)

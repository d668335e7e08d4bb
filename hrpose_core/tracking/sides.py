"""Keeps left and right on the same limbs along a track. Seen from the side, a reader mixes them up."""

from __future__ import annotations

import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array

_NAMES = (("elbow", "wrist"), ("knee", "ankle"))
_LEFT, _RIGHT = (
    np.array([COCO.indices(tuple(f"{s}_{n}" for n in limb)) for limb in _NAMES]) for s in ("left", "right")
)
LIMBS = len(_NAMES)
CLEARLY_NEARER = 0.6
"""Left and right are swapped only if that cuts the joints' travel to this share."""
MIN_GAIN = 0.1
"""Left and right are swapped only if that saves the joints this much travel, in body heights."""
PATIENCE = 0.5
"""Seconds for which the reader must disagree with a track before it is believed."""
FASTEST_JOINT, READING_ERROR = 3.0, 0.06
"""A joint that moves faster than this (body heights a second), plus this error (body heights), was misread."""
ON_TWIN = 0.06
"""A left and a right joint that are nearer than this, in body heights, lie on one limb."""


def keep_sides(
    joints: Array, expected: Array, sizes: Array, seconds: Array, swap_seconds: Array
) -> tuple[Array, Array]:
    """Returns the `joints` [people, 17, 3] with left and right put back, and the new `swap_seconds`.

    That is [people, limbs]: the net time for which the reader has had the two sides reversed.
    """
    joints, size = joints.copy(), sizes[:, None]

    def travel(now: Array, before: Array) -> Array:
        """[people, limbs, 2], in heights."""
        return np.linalg.norm(joints[:, now, :2] - expected[:, before, :2], axis=3) / size[..., None]

    kept = (travel(_LEFT, _LEFT) + travel(_RIGHT, _RIGHT)).sum(2)
    swapped = (travel(_LEFT, _RIGHT) + travel(_RIGHT, _LEFT)).sum(2)
    swap = (swapped < CLEARLY_NEARER * kept) & (kept - swapped > MIN_GAIN)
    swap_seconds = (swap_seconds + np.where(swap, 1, -1) * seconds[:, None]).clip(0)
    swap &= swap_seconds < PATIENCE
    for person, limb in np.argwhere(swap):
        left, right = _LEFT[limb], _RIGHT[limb]
        joints[person, np.r_[left, right]] = joints[person, np.r_[right, left]]

    # The reader also puts both joints of a pair on one limb. The one that leapt there is not seen.
    together = np.linalg.norm(joints[:, _LEFT, :2] - joints[:, _RIGHT, :2], axis=3) < ON_TWIN * size[..., None]
    furthest = (READING_ERROR + FASTEST_JOINT * seconds)[:, None, None]
    left_travel, right_travel = travel(_LEFT, _LEFT), travel(_RIGHT, _RIGHT)
    for side, own, twins in ((_LEFT, left_travel, right_travel), (_RIGHT, right_travel, left_travel)):
        for person, limb, end in np.argwhere(together & (own > furthest) & (twins < own / 2)):
            joint = side[limb, end]
            if expected[person, joint, 2] > 0:
                joints[person, joint] = (*expected[person, joint, :2], 0)
    return joints, np.where(swap_seconds < PATIENCE, swap_seconds, 0.0)

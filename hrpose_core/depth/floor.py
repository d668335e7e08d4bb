"""Places people without a depth camera, by where their feet meet the floor."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hrpose_core.anatomy.similarity import SURE_JOINT, statures_of
from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array
from hrpose_core.depth import rigid
from hrpose_core.errors import DepthError

ANKLE_HEIGHT = 0.07
LONGEST_STRIDE = 1.0
POSSIBLE_HEIGHTS = (0.8, 2.3)
"""These three are in metres."""
_ANKLES = COCO.indices(("left_ankle", "right_ankle"))


class FloorGuess(NamedTuple):
    depths: Array
    """[people, 17] along the optical axis; NaN for someone who could not be placed."""
    has_feet: Array
    """[people]: whose feet are seen, below the horizon."""
    camera_height: float


def guess_from_floor(directions: Array, scores: Array, camera_to_floor: Array) -> FloorGuess:
    """`directions` [people, 17, 3] are rays with z = 1. The floor is z = 0 of the frame that the transform leads to.

    All of a person's joints are put on the upright plane through their feet that faces the camera.
    """
    rays, camera_height = directions @ camera_to_floor[:3, :3].T, float(camera_to_floor[2, 3])
    if camera_height < 2 * ANKLE_HEIGHT:
        raise DepthError(f"the camera is {camera_height:.2f} m above floor_frame, whose z = 0 must be the floor")
    ankles = rays[:, _ANKLES]
    falls = np.where((scores[:, _ANKLES] > SURE_JOINT) & (ankles[..., 2] < 0), -ankles[..., 2], np.nan)
    feet = ankles[..., :2] * ((camera_height - ANKLE_HEIGHT) / falls)[..., None]  # from the point under the camera
    near, far = np.take_along_axis(feet, np.linalg.norm(feet, axis=2).argsort(1)[..., None], 1).transpose(1, 0, 2)
    # A lifted foot seems far too distant, so the farther one counts less the larger the stride.
    stride = np.nan_to_num(far - near)
    stance = near + stride / 2 * (1 - np.linalg.norm(stride, axis=1, keepdims=True) / LONGEST_STRIDE).clip(0)
    outwards = (rays[..., :2] * rigid.unit(stance)[:, None]).sum(2)
    depths = np.linalg.norm(stance, axis=1, keepdims=True) / np.where((outwards > 0) & (scores > 0), outwards, np.nan)
    heights = statures_of(directions * depths[..., None], np.isfinite(depths))
    possible = (heights > POSSIBLE_HEIGHTS[0]) & (heights < POSSIBLE_HEIGHTS[1])
    return FloorGuess(np.where(possible[:, None], depths, np.nan), np.isfinite(stance[:, 0]), camera_height)

"""How far off a measured position may be. These are models of usual sensors, not measurements of the user's."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.depth import rigid
from hrpose_core.results import MEASURED, ON_FLOOR

BODY_ERROR = 0.04
"""Metres in any direction, by which the hips are misplaced on a body."""
ANGLE_ERROR = 0.005
"""Radians by which a ray is off: the reader's error, and the robot's pitching."""
STEREO_ERROR = 0.003
"""Metres of error at 1 m, which grows with the square of the depth."""
HIP_SPREAD = 0.08
"""Metres by which the hips usually lie before or behind the median of a body's joints."""
HEIGHT_SPREAD = 0.12
"""The share by which a person's apparent height differs from `person_height`."""


def range_errors(sources: Array, depths: Array, camera_height: float) -> Array:
    """[people]: the standard deviation along the line of sight, in metres."""
    on_floor = ANGLE_ERROR * (depths**2 / camera_height + camera_height)  # d = h / tan(a), so dd/da = -(d² / h + h)
    return np.select(
        [sources == MEASURED, sources == ON_FLOOR], [STEREO_ERROR * depths**2, on_floor], HEIGHT_SPREAD * depths
    )


def steadied_depths(hip_depths: Array, body_depths: Array, errors: Array) -> Array:
    """[people]: far away, two hips' samples are noisier than a body is thick, so its other joints count for more.

    z = body + (hips - body) s² / (s² + e²), for the spread s and the error e.
    """
    return body_depths + (hip_depths - body_depths) * HIP_SPREAD**2 / (HIP_SPREAD**2 + errors**2)


def covariances(sight_lines: Array, along_errors: Array) -> Array:
    """[people, 3, 3], for bodies at `sight_lines` [people, 3] from the camera."""
    along = rigid.unit(sight_lines) * along_errors[:, None]
    any_way = BODY_ERROR**2 + ANGLE_ERROR**2 * np.square(sight_lines).sum(1)
    return along[:, :, None] * along[:, None] + any_way[:, None, None] * np.eye(3)

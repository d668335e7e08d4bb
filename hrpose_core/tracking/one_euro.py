"""The One Euro filter (Casiez et al., 2012): steady at rest, and without lag in motion."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array

SPEED_CUTOFF = 3.0


def smoothing_factor(cutoff: Array | float, seconds: Array) -> Array:
    """How far a first-order low-pass filter of `cutoff` hertz moves to its input in `seconds`.

    alpha = 1 / (1 + tau / seconds), with the time constant tau = 1 / (2 pi cutoff).
    """
    return 1 / (1 + 1 / (2 * np.pi * cutoff * seconds))


def one_euro(
    points: Array, last: Array, last_speed: Array, seconds: Array, cutoff: Array, beta: Array
) -> tuple[Array, Array]:
    """Filtered points [..., 2] and their speeds. The cutoff rises by `beta` hertz for each unit of speed."""
    speed = last_speed + smoothing_factor(SPEED_CUTOFF, seconds) * ((points - last) / seconds - last_speed)
    return last + smoothing_factor(cutoff + beta * np.linalg.norm(speed, axis=-1, keepdims=True), seconds) * (
        points - last
    ), speed

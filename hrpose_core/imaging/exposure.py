"""The gain that brings a dark frame, or one of 10 to 16 bits, to the 8-bit brightness that the networks know."""

from __future__ import annotations

import math

import cv2
import numpy as np

from hrpose_core.arrays import Array

SAMPLES_PER_SIDE = 80
BRIGHT_SHARES = (0.001, 0.005)
"""A picture's level is the mean of the samples between these shares of its brightest."""
MAX_SATURATED_SHARE = 0.05
SETTLING_SECONDS = 1.0
SUDDEN_RATIO = 4.0
"""A gain that is so far off is not faded but replaced, as when a light comes on."""

# Levels, and the value that becomes white at each; in between, both are interpolated in octaves.
_DARK_WHITES = np.log2(((12, 50, 100), (16, 64, 255)))
# Sensors fill 8, 10, 12, 14 or 16 of the 16 bits. A level in the top octave of one of those is shown as it is.
_DEEP_WHITES = np.log2(
    ((12, 50, 100, *(2**bits for bits in range(8, 17))), (16, 64, 255, *(4 ** (bits // 2) for bits in range(9, 18))))
)


def needed_gain(pixels: Array) -> float:
    """It changes smoothly with the picture's brightness, and is exactly 1 for an ordinary 8-bit picture."""
    levels, whites = _DARK_WHITES if pixels.itemsize == 1 else _DEEP_WHITES
    white = 2 ** float(np.interp(math.log2(_level(pixels)), levels, whites))
    if pixels.itemsize == 1:
        return round(255 / white, 6)
    return 256 / white


def amplified(pixels: Array, gain: float) -> Array:
    """As uint8. Deep pixels are rounded down, as dropping their low bits would."""
    if pixels.itemsize == 1:
        return pixels if gain == 1 else cv2.convertScaleAbs(pixels, alpha=gain)
    return cv2.convertScaleAbs(pixels, alpha=gain, beta=-0.49)


def _level(pixels: Array) -> float:
    """The brightness of the highlights, without a few saturated pixels, and without black borders."""
    row_step, column_step = (side // SAMPLES_PER_SIDE + 1 for side in pixels.shape[:2])
    samples = np.sort(np.atleast_3d(pixels)[::row_step, ::column_step, :3].ravel(), kind="stable")
    samples = samples[np.searchsorted(samples, 1) :]
    if not len(samples):
        return 255.0
    unsaturated = samples[: np.searchsorted(samples, samples[-1])]
    if len(unsaturated) >= (1 - MAX_SATURATED_SHARE) * len(samples):
        samples = unsaturated
    first, last = (int(share * len(samples)) for share in BRIGHT_SHARES)
    return float(samples[::-1][first : last + 1].mean())


class Exposure:
    """One camera's gain. It fades, as a jump in brightness would change what everyone looks like."""

    def __init__(self) -> None:
        self._gain, self._stamp = 1.0, math.nan

    def __call__(self, needed: float, stamp: float) -> float:
        seconds, ratio = stamp - self._stamp, needed / self._gain
        if 0 < seconds < SETTLING_SECONDS and 1.01 < max(ratio, 1 / ratio) < SUDDEN_RATIO:
            needed = self._gain * ratio ** (seconds / SETTLING_SECONDS)
        self._gain, self._stamp = needed, stamp
        return needed

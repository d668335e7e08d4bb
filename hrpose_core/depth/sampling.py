"""Each joint's depth, from an image with holes, and with background around every thin limb."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array

_GRID = np.dstack(np.meshgrid(np.linspace(-1, 1, 9), np.linspace(-1, 1, 9))).reshape(-1, 2)
_DISC = np.array(sorted((point for point in _GRID if np.hypot(*point) <= 1), key=lambda point: np.hypot(*point)))
RADIUS = 0.02
"""Of the disc around a joint, as a share of the person's height: about a wrist's width."""
LEAST_RADIUS_PIXELS = 1.5
FOREGROUND = 0.15
"""The share of a disc that must be at least as near as a surface, for it to be more than speckle."""
SURFACE_METRES = 0.1
INNERMOST = 9
REACH_METRES = 1.2
"""A joint is never farther than this before or behind the middle of its body."""


def joint_depths(depth: Array, metres_a_unit: float, xy: Array, seen: Array, statures: Array) -> Array:
    """[people, joints] in metres, NaN where unknown. `xy` and `statures` are in pixels of `depth`."""
    radii = (RADIUS * statures).clip(LEAST_RADIUS_PIXELS)
    points = (xy[:, :, None] + radii[:, None, None, None] * _DISC).round()
    inside = ((points >= 0) & (points < depth.shape[::-1])).all(3) & seen[..., None]
    x, y = np.moveaxis(np.where(inside[..., None], points, 0).astype(int), 3, 0)
    samples = depth[y, x].astype(float) * metres_a_unit
    samples = np.where(inside & np.isfinite(samples) & (samples > 0), samples, np.nan)

    body = quantile(quantile(samples, FOREGROUND), 0.5)
    samples = _near(samples, body[:, None], REACH_METRES)
    surface = _near(samples, quantile(samples, FOREGROUND), SURFACE_METRES)
    # A limb that points at the camera slopes across the disc, so only its innermost samples count.
    return quantile(np.where(np.isfinite(surface).cumsum(-1) <= INNERMOST, surface, np.nan), 0.5)


def quantile(values: Array, share: float) -> Array:
    """Along the last axis, of the values that are not NaN. numpy's own loops in Python, and warns when none is."""
    index = (share * (np.isfinite(values).sum(-1, keepdims=True) - 1)).clip(0).astype(int)
    return np.take_along_axis(np.sort(values), index, -1)[..., 0]


def _near(samples: Array, depths: Array, metres: float) -> Array:
    return np.where(np.abs(samples - depths[..., None]) <= metres, samples, np.nan)

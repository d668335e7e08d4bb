"""Each joint's depth, from an image with holes, and with background around every thin limb."""

from __future__ import annotations

import numpy as np

from hrpose_core.anatomy.similarity import statures_of
from hrpose_core.anatomy.skeleton import TORSO
from hrpose_core.arrays import Array
from hrpose_core.imaging import geometry

_GRID = np.dstack(np.meshgrid(np.linspace(-1, 1, 9), np.linspace(-1, 1, 9))).reshape(-1, 2)
_DISC = np.array(sorted((point for point in _GRID if np.hypot(*point) <= 1), key=lambda point: np.hypot(*point)))
RADIUS = 0.02
"""The radius of the disc sampled around a joint, as a share of the person's height: about a wrist's width."""
MIN_RADIUS_PIXELS = 1.5
FOREGROUND = 0.15
"""The share of a disc that must be at least as near as a surface, for it to be more than speckle."""
SURFACE_NOISE, SURFACE_METRES = 0.007, (0.1, 0.5)
"""How thick one surface may seem: a share of the depth's square, as stereo noise grows, within these bounds."""
INNERMOST = 9
BODY_METRES = 1.2
"""A joint is never farther than this before or behind the middle of its body."""
STALE_SECONDS, STALE_BEHIND_METRES = 0.015, 0.5
"""In depth from another moment a limb may have moved, so what lies farther behind the body is taken for the wall."""
RUNNING_SPEED = 2.0
"""The fastest that a person is taken to move, in body heights a second."""


def depths_at(depth: Array, metres_per_unit: float, xy: Array) -> Array:
    """In metres under the points [..., 2]; NaN in a hole and outside the image."""
    points = xy.round()
    inside: Array = np.all((points >= 0) & (points < depth.shape[::-1]), axis=-1)
    x, y = np.moveaxis(np.where(inside[..., None], points, 0).astype(int), -1, 0)
    samples = depth[y, x].astype(float) * metres_per_unit
    return np.where(inside & np.isfinite(samples) & (samples > 0), samples, np.nan)


def joint_depths(
    depth: Array, metres_per_unit: float, xy: Array, seen: Array, staleness: float, motion_unknown: Array
) -> Array:
    """[people, joints] in metres, NaN where unknown. `xy` is in pixels of `depth`.

    Its stamp is `staleness` seconds from the image's. The joints of the people marked in `motion_unknown`
    could not be moved to that time.
    """
    statures = statures_of(xy, seen)
    radii = (RADIUS * statures).clip(MIN_RADIUS_PIXELS)
    samples = depths_at(depth, metres_per_unit, xy[:, :, None] + radii[:, None, None, None] * _DISC)
    samples[~seen] = np.nan
    body = quantile(quantile(samples, FOREGROUND), 0.5)
    if staleness > STALE_SECONDS:
        middles = geometry.middles(geometry.bounds(xy, seen & np.isin(np.arange(seen.shape[1]), TORSO)))
        ranges = (RADIUS + RUNNING_SPEED * staleness) * statures
        around = depths_at(depth, metres_per_unit, middles[:, None] + ranges[:, None, None] * _DISC)
        body = np.where(motion_unknown, np.fmin(body, quantile(around, FOREGROUND)), body)
        samples[samples > body[:, None, None] + STALE_BEHIND_METRES] = np.nan
    samples = _near(samples, body[:, None], BODY_METRES)
    nearest = quantile(samples, FOREGROUND)
    surface = _near(samples, nearest, (SURFACE_NOISE * nearest[..., None] ** 2).clip(*SURFACE_METRES))
    # A limb that points at the camera slopes across the disc, so only its innermost samples count.
    return quantile(np.where(np.isfinite(surface).cumsum(-1) <= INNERMOST, surface, np.nan), 0.5)


def quantile(values: Array, share: float) -> Array:
    """Along the last axis, of the values that are not NaN. numpy's own loops in Python, and warns when none is."""
    index = (share * (np.isfinite(values).sum(-1, keepdims=True) - 1)).clip(0).astype(int)
    return np.take_along_axis(np.sort(values), index, -1)[..., 0]


def _near(samples: Array, depths: Array, metres: Array | float) -> Array:
    return np.where(np.abs(samples - depths[..., None]) <= metres, samples, np.nan)

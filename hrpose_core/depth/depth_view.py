"""A depth image as seen along the colour camera's rays, whether it is aligned to that camera or not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.depth import rigid
from hrpose_core.depth.lens import Lens
from hrpose_core.depth.sampling import depths_at, joint_depths, quantile

_TRIED_INVERSE_DEPTHS, _INVERSE_STEP = np.linspace(1 / 0.3, 1 / 30, 48, retstep=True)
"""Nearest first. Even steps in 1 / depth are even steps of parallax."""


@dataclass(frozen=True)
class DepthView:
    pixels: Array
    metres_per_unit: float
    lens: Lens
    from_camera: Array | None
    """4 x 4, from the colour camera's frame to the depth camera's; None if the depth is aligned."""
    staleness: float
    """Seconds between its stamp and the image's."""

    def measure(self, directions: Array, seen: Array, motion_unknown: Array) -> Array:
        """[people, 17]: depths in the colour camera's frame, along `directions` [people, 17, 3], which have z = 1."""
        if self.from_camera is None:
            xy = self.lens.pixels(directions[..., :2])
            return joint_depths(self.pixels, self.metres_per_unit, xy, seen, self.staleness, motion_unknown)
        # Within one body, parallax differs by millimetres, so all its joints are looked up at the body's depth.
        xy = self._pixels_of(directions * self._body_depths(directions, seen)[:, None, None])
        found = joint_depths(
            self.pixels, self.metres_per_unit, xy, seen & np.isfinite(xy[..., 0]), self.staleness, motion_unknown
        )
        return self._along(directions, found)

    def _body_depths(self, directions: Array, seen: Array) -> Array:
        """[people]: the nearest depth at which many of a person's rays meet the surface. The wall is met too."""
        tried = directions[:, None] / _TRIED_INVERSE_DEPTHS[:, None, None]  # [people, tries, 17, 3]
        found = self._along(directions[:, None], depths_at(self.pixels, self.metres_per_unit, self._pixels_of(tried)))
        meets = (np.abs(1 / found - _TRIED_INVERSE_DEPTHS[:, None]) < abs(_INVERSE_STEP)) & seen[:, None]
        counts = meets.sum(2)
        nearest = (counts >= counts.max(1, keepdims=True) / 2).argmax(1)
        return quantile(np.where(meets, found, np.nan)[np.arange(len(seen)), nearest], 0.5)

    def _pixels_of(self, points: Array) -> Array:
        assert self.from_camera is not None
        moved = rigid.apply(self.from_camera, points)
        return self.lens.pixels(moved[..., :2] / np.where(moved[..., 2:] > 0, moved[..., 2:], np.nan))

    def _along(self, directions: Array, depths: Array) -> Array:
        """Solves depth = (R direction)_z z + t_z for z, the colour camera's depth."""
        assert self.from_camera is not None
        along = (depths - self.from_camera[2, 3]) / (directions @ self.from_camera[2, :3])
        return np.where(along > 0, along, np.nan)

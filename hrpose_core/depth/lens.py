"""A calibrated camera: pixels to rays and back, as CameraInfo and REP-104 define them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.errors import DepthError

SAME_SHAPE = 0.02
USUAL_FOCAL_LENGTH = 0.75
"""In lengths of the image's long side: a lens of about 67 degrees."""
_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_NO_MOTION = np.zeros(3)


@dataclass(frozen=True)
class Lens:
    """In pixels of one image. A ray is (x / z, y / z) in the optical frame."""

    focal: Array
    centre: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))
    fisheye: bool = False

    @classmethod
    def from_info(cls, info: Any, size: Size, rectified: bool) -> Lens:
        """For an image of `size`, which may be a cropped, binned or resized one. `info` is a sensor_msgs CameraInfo."""
        matrix = np.reshape(info.p if rectified and info.p[0] else info.k, (3, -1))
        focal, window = matrix.diagonal()[:2], np.array((info.roi.width or info.width, info.roi.height or info.height))
        if not (np.isfinite(matrix).all() and (focal > 0).all() and window.all()):
            raise DepthError("the camera is uncalibrated: its camera_info has no focal length")
        binned = window // (info.binning_x or 1, info.binning_y or 1)
        if not same_shape(binned, size):
            raise DepthError(f"camera_info is for {binned[0]} x {binned[1]}, and its image is {size[0]} x {size[1]}")
        scale = size / window
        centre = (matrix[:2, 2] - (info.roi.x_offset, info.roi.y_offset) + 0.5) * scale - 0.5
        if rectified or not (np.any(info.d) or info.distortion_model == "equidistant"):
            return cls(focal * scale, centre)
        count = _COEFFICIENTS.get(info.distortion_model)
        if count is None:
            raise DepthError(f"distortion model {info.distortion_model!r} is none of {', '.join(_COEFFICIENTS)}")
        distortion = np.r_[info.d, np.zeros(count)][:count]
        return cls(focal * scale, centre, distortion, info.distortion_model == "equidistant")

    @classmethod
    def usual(cls, size: Size) -> Lens:
        """A guess, for drawing without a calibration."""
        return cls(np.full(2, USUAL_FOCAL_LENGTH * max(size)), np.subtract(size, 1) / 2)

    def pixels(self, rays: Array) -> Array:
        return self._distort(rays) * self.focal + self.centre

    def rays(self, pixels: Array) -> Array:
        distorted = (pixels - self.centre) / self.focal
        rays = first = self._undistort(distorted)
        for _ in range(3):  # OpenCV stops iterating too early for the corners of a wide lens
            refined = rays + first - self._undistort(self._distort(rays))
            misses = [
                np.linalg.norm(self._distort(each) - distorted, axis=-1, keepdims=True) for each in (refined, rays)
            ]
            rays = np.where(misses[0] < misses[1], refined, rays)  # beyond what was calibrated, it would run away
        return rays

    def _is_plain(self, points: Array) -> bool:
        return not points.size or not (self.fisheye or self.distortion.any())

    def _distort(self, rays: Array) -> Array:
        if self._is_plain(rays):
            return rays
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.insert(rays.reshape(-1, 1, 2), 2, 1, 2)
        return project(points, _NO_MOTION, _NO_MOTION, np.eye(3), self.distortion)[0].reshape(rays.shape)

    def _undistort(self, points: Array) -> Array:
        if self._is_plain(points):
            return points
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        return undistort(points.reshape(-1, 1, 2), np.eye(3), self.distortion).reshape(points.shape)


def same_shape(a: Size | Array, b: Size | Array) -> bool:
    return bool(abs(a[0] * b[1] / (a[1] * b[0]) - 1) < SAME_SHAPE)

"""Frames. `shrink` and `crop` are the only ways to a frame's pixels, so a CPU and a GPU share one pipeline."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from hrpose_core.arrays import GREY, Array, Image, Pixels, Size
from hrpose_core.errors import FrameError
from hrpose_core.imaging import geometry
from hrpose_core.imaging.geometry import Crop

LONGEST_SIDE = 8192
_TO_BGR = {1: cv2.COLOR_GRAY2BGR, 3: None, 4: cv2.COLOR_BGRA2BGR}


class Frame(Protocol):
    @property
    def size(self) -> Size: ...

    def shrink(self, size: Size) -> Image:
        """The whole frame at `size`, by averaging."""

    def crop(self, crops: Sequence[Crop]) -> list[Image]:
        """An image for each crop, grey where it leaves the frame."""


def check_size(width: int, height: int) -> None:
    if not (0 < width <= LONGEST_SIDE and 0 < height <= LONGEST_SIDE):
        raise FrameError(f"a frame's sides must be from 1 to {LONGEST_SIDE} pixels, not {width} x {height}")


def halvings_within(factor: float) -> int:
    return int(math.log2(max(factor, 1)))


class HostFrame:
    """Pixels in main memory. They are not copied, and colour is converted only after shrinking or cropping."""

    def __init__(self, pixels: Pixels, to_bgr: int | None = None) -> None:
        """`pixels` is uint8 BGR, BGRA or grey, unless `to_bgr` gives the cv2 code that makes it BGR."""
        if not isinstance(pixels, np.ndarray):
            raise FrameError(f"a frame must be a numpy array, not {type(pixels).__name__}")
        channels = pixels.shape[2] if pixels.ndim == 3 else 1
        if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or channels not in _TO_BGR:
            raise FrameError(f"a frame must be uint8 with 1, 3 or 4 channels last, not {pixels.dtype} {pixels.shape}")
        self.size: Size = (pixels.shape[1], pixels.shape[0])
        check_size(*self.size)
        self._to_bgr = _TO_BGR[channels] if to_bgr is None else to_bgr
        # OpenCV takes padded rows as they are, but would copy any other view at every call.
        self._halvings = [pixels if pixels[0].flags.c_contiguous and pixels.strides[0] > 0 else pixels.copy()]
        if self.size == (1, 1):  # OpenCV 4.5 cannot resize a lone pixel
            self._halvings = [pixels.repeat(2, 1)]

    def shrink(self, size: Size) -> Pixels:
        if size == self._halvings[0].shape[1::-1]:
            return self._bgr(self._halvings[0])
        (across, spare_columns), (down, spare_rows) = divmod(self.size[0], size[0]), divmod(self.size[1], size[1])
        if spare_columns or spare_rows:
            return self._bgr(cv2.resize(self._reduced(min(np.divide(self.size, size))), size))
        common = math.gcd(across, down)
        power_of_two = common & -common
        return self._bgr(cv2.resize(self._reduced(power_of_two), size, interpolation=cv2.INTER_AREA))

    def crop(self, crops: Sequence[Crop]) -> list[Pixels]:
        images = []
        for crop in crops:
            source, covered = self._reduced_around(crop)
            warp = crop.affine
            warp[:, 2] += 0.5 - covered[:2]
            warp *= (source.shape[1::-1] / geometry.extents(covered))[:, None]
            warp[:, 2] -= 0.5
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            images.append(self._bgr(cv2.warpAffine(source, warp, crop.size, flags=flags, borderValue=(GREY,) * 4)))
        return images

    def stored(self) -> tuple[Pixels, list[int]]:
        """The pixels as they came, [height, width, channels], and which of the channels are blue, green and red."""
        pixels = np.atleast_3d(self._halvings[0])
        return pixels, self._bgr(np.arange(pixels.shape[2], dtype=np.uint8)[None, None]).ravel().tolist()

    def colours(self, points: Array) -> Pixels:
        """BGR of the pixel under each of the points [..., 2]."""
        x, y = points.reshape(-1, 2).clip(0, np.subtract(self.size, 1)).round().astype(int).T
        pixels = self._halvings[0][y, x]
        return (self._bgr(pixels[None]) if len(x) else pixels).reshape(*points.shape[:-1], 3)

    def thumbnail(self, size: Size) -> Pixels:
        """Grey, and from four pixels each, so that it costs the same for any frame."""
        return cv2.cvtColor(self._bgr(cv2.resize(self._halvings[0], size)), cv2.COLOR_BGR2GRAY)

    def _reduced(self, factor: float) -> Pixels:
        """The frame halved as often as `factor` allows. Halvings are kept, so the full frame is read once."""
        level = halvings_within(factor)
        while len(self._halvings) <= level:
            self._halvings.append(_halved(self._halvings[-1]))
        return self._halvings[level]

    def _reduced_around(self, crop: Crop) -> tuple[Pixels, Array]:
        """Pixels for the crop, and the box that they cover. Between glances, most of a frame need not be read."""
        factor, whole = crop.step.min(), geometry.whole(self.size)
        level = halvings_within(factor)
        if level and len(self._halvings) == 1:
            window = geometry.clip((crop.hull // 2**level + (-1, -1, 2, 2)) * 2**level, self.size)
            if geometry.extents(window).min() >= 2 << level and geometry.areas(window) < geometry.areas(whole) / 2:
                x0, y0, x1, y1 = window.astype(int)
                pixels = self._halvings[0][y0:y1, x0:x1]
                for _ in range(level):
                    pixels = _halved(pixels)
                return pixels, window
        return self._reduced(factor), whole

    def _bgr(self, pixels: Pixels) -> Pixels:
        return pixels if self._to_bgr is None else cv2.cvtColor(pixels, self._to_bgr)


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    return cv2.resize(pixels, (max(width // 2, 2), max(height // 2, 1)))

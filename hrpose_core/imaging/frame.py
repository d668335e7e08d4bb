"""Frames. `shrink` and `crop` are the only ways to a frame's pixels, so a CPU and a GPU share one pipeline."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from hrpose_core.arrays import GREY, Array, Image, Pixels, Size
from hrpose_core.errors import FrameError
from hrpose_core.imaging import exposure, geometry
from hrpose_core.imaging.geometry import Crop
from hrpose_core.imaging.quarter_turn import QuarterTurn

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
    """Pixels in main memory. They are not copied: colour, gain and turn are applied after shrinking or cropping."""

    def __init__(self, pixels: Pixels, to_bgr: int | None = None, deep: bool = False) -> None:
        """`pixels` is BGR, BGRA or grey, unless `to_bgr` gives the cv2 code that makes it BGR.

        It is uint8, or uint16 if `deep`.
        """
        if not isinstance(pixels, np.ndarray):
            raise FrameError(f"a frame must be a numpy array, not {type(pixels).__name__}")
        channels = pixels.shape[2] if pixels.ndim == 3 else 1
        if pixels.dtype != (np.uint16 if deep else np.uint8) or pixels.ndim not in (2, 3) or channels not in _TO_BGR:
            raise FrameError(f"a frame must be uint8 with 1, 3 or 4 channels last, not {pixels.dtype} {pixels.shape}")
        self._stored_size: Size = (pixels.shape[1], pixels.shape[0])
        check_size(*self._stored_size)
        self._to_bgr = _TO_BGR[channels] if to_bgr is None else to_bgr
        # OpenCV takes padded rows as they are, but would copy any other view at every call.
        self._halvings = [pixels if pixels[0].flags.c_contiguous and pixels.strides[0] > 0 else pixels.copy()]
        if self._stored_size == (1, 1):  # OpenCV 4.5 cannot resize a lone pixel
            self._halvings = [pixels.repeat(2, 1)]
        self.turn = QuarterTurn(0, self._stored_size)
        self.gain = self.needed_gain if deep else 1.0

    @property
    def size(self) -> Size:
        return self.turn.turned_size

    @cached_property
    def needed_gain(self) -> float:
        return exposure.needed_gain(self._halvings[0])

    def view(self, degrees: int, gain: float) -> HostFrame:
        """The stored pixels, turned clockwise and brightened."""
        view = copy.copy(self)
        view.turn, view.gain = QuarterTurn(degrees, self._stored_size), gain
        return view

    def window(self, box: Array) -> HostFrame:
        """The part in a box of whole pixels, as a frame of its own."""
        x0, y0, x1, y1 = self.turn.back.boxes(box).astype(int)
        pixels = self._halvings[0][y0:y1, x0:x1]
        return HostFrame(pixels, self._to_bgr, pixels.itemsize == 2).view(self.turn.degrees, self.gain)

    def shrink(self, size: Size) -> Pixels:
        return self._bgr(self.turn.image(self._shrunken(self.turn.sides(size))))

    def crop(self, crops: Sequence[Crop]) -> list[Pixels]:
        images, border = [], (GREY / self.gain,) * 4
        for crop in map(self.turn.back.crop, crops):
            source, covered = self._reduced_around(crop)
            warp = crop.affine
            warp[:, 2] += 0.5 - covered[:2]
            warp *= (source.shape[1::-1] / geometry.extents(covered))[:, None]
            warp[:, 2] -= 0.5
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            images.append(self._bgr(cv2.warpAffine(source, warp, crop.size, flags=flags, borderValue=border)))
        return images

    def stored(self) -> tuple[Pixels, list[int]]:
        """The pixels as they came, [height, width, channels], and which of the channels are blue, green and red."""
        pixels = np.atleast_3d(self._halvings[0])
        channels: Array = np.arange(pixels.shape[2], dtype=np.uint8)[None, None]
        if self._to_bgr is not None:
            channels = cv2.cvtColor(channels, self._to_bgr)
        return pixels, channels.ravel().tolist()

    def colours(self, points: Array) -> Pixels:
        """BGR of the pixel under each of the points [..., 2]."""
        stored_points = self.turn.back.points(points.reshape(-1, 2))
        x, y = stored_points.clip(0, np.subtract(self._stored_size, 1)).round().astype(int).T
        pixels = self._halvings[0][y, x]
        return (self._bgr(pixels[None]) if len(x) else pixels).reshape(*points.shape[:-1], 3)

    def thumbnail(self, size: Size) -> Pixels:
        """Grey, and from four pixels each, so that it costs the same for any frame."""
        small = self._bgr(cv2.resize(self._halvings[0], self.turn.sides(size)))
        return self.turn.image(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))

    def _shrunken(self, size: Size) -> Pixels:
        if size == self._halvings[0].shape[1::-1]:
            return self._halvings[0]
        (across, down), spare = np.divmod(self._stored_size, size)
        if spare.any():
            return cv2.resize(self._reduced(min(np.divide(self._stored_size, size))), size)
        common = math.gcd(across, down)
        power_of_two = common & -common  # its lowest set bit
        return cv2.resize(self._reduced(power_of_two), size, interpolation=cv2.INTER_AREA)

    def _reduced(self, factor: float) -> Pixels:
        """The frame halved as often as `factor` allows. Halvings are kept, so the full frame is read once."""
        level = halvings_within(factor)
        while len(self._halvings) <= level:
            self._halvings.append(_halved(self._halvings[-1]))
        return self._halvings[level]

    def _reduced_around(self, crop: Crop) -> tuple[Pixels, Array]:
        """Pixels for the crop, and the box that they cover. Between glances, most of a frame need not be read."""
        factor, whole = crop.step.min(), geometry.whole(self._stored_size)
        level = halvings_within(factor)
        if level and len(self._halvings) == 1:
            window = geometry.clip((crop.hull // 2**level + (-1, -1, 2, 2)) * 2**level, self._stored_size)
            if geometry.extents(window).min() >= 2 << level and geometry.areas(window) < geometry.areas(whole) / 2:
                x0, y0, x1, y1 = window.astype(int)
                pixels = self._halvings[0][y0:y1, x0:x1]
                for _ in range(level):
                    pixels = _halved(pixels)
                return pixels, window
        return self._reduced(factor), whole

    def _bgr(self, pixels: Pixels) -> Pixels:
        pixels = exposure.amplified(pixels, self.gain)
        return pixels if self._to_bgr is None else cv2.cvtColor(pixels, self._to_bgr)


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    return cv2.resize(pixels, (max(width // 2, 2), max(height // 2, 1)))

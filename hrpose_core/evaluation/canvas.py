"""The active-perception paper's high-resolution sets: each photo, unscaled, at a seeded spot of a large frame."""

from __future__ import annotations

import math
from pathlib import Path

import cv2
import numpy as np

from hrpose_core.arrays import Array, Pixels
from hrpose_core.errors import InputError
from hrpose_core.labels import Photo
from hrpose_core.sources.images import list_images, read_image

_SIZES = {"720p": (1280, 720), "1080p": (1920, 1080), "1440p": (2560, 1440), "4k": (3840, 2160)}
_TILE_WIDTH, _TILE_HEIGHT = 480, 360
CANVASES = ("original", *(f"{style}-{size}" for style in ("white", "scene") for size in _SIZES))


class Canvas:
    """`white-*` is the paper's. `scene-*` is tiled with `backgrounds`, photos without people."""

    def __init__(self, name: str, backgrounds: Path | None = None) -> None:
        self.name, self._size, self._tiles = name, _SIZES.get(name.rpartition("-")[2]), []
        if name.startswith("scene"):
            if backgrounds is None:
                raise InputError(f"canvas {name} needs --backgrounds, a folder of photos without people")
            self._tiles = [
                cv2.resize(read_image(path), (_TILE_WIDTH, _TILE_HEIGHT)) for path in list_images(backgrounds)
            ]

    def place(self, photo: Photo) -> tuple[Pixels, Array]:
        """The frame, and the x and y of the photo's corner in it."""
        image = cv2.resize(photo.read(), photo.size)
        if self._size is None:
            return image, np.zeros(2)
        spare = np.subtract(self._size, photo.size)
        if (spare < 0).any():
            raise InputError(f"{photo.path} is {photo.size[0]} x {photo.size[1]}, too large for canvas {self.name}")
        rng = np.random.default_rng(photo.id)
        frame = self.background(rng)
        x, y = (int(rng.integers(room + 1)) for room in spare)
        frame[y : y + photo.size[1], x : x + photo.size[0]] = image
        return frame, np.array((x, y))

    def background(self, rng: np.random.Generator) -> Pixels:
        width, height = self._size or (0, 0)
        if not self._tiles:
            return np.full((height, width, 3), 255, np.uint8)
        grid = (math.ceil(height / _TILE_HEIGHT), math.ceil(width / _TILE_WIDTH))
        picks = rng.choice(len(self._tiles), grid, replace=len(self._tiles) < grid[0] * grid[1])
        return np.ascontiguousarray(
            np.vstack([np.hstack([self._tiles[i] for i in row]) for row in picks])[:height, :width]
        )

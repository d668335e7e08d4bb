"""Mosaics for the scout: photos at the many sizes that people have in a shrunken frame."""

from __future__ import annotations

from itertools import pairwise, product

import cv2
import numpy as np
from torch import Tensor

from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.imaging import geometry
from hrpose_core.labels import Labels, Photo
from hrpose_core.networks.architectures import SIZE_GRAIN
from hrpose_core.training.photos import degrade, happens, random_fill, read_scaled, recolour
from hrpose_core.training.recipe import Recipe

BOXES_PER_PIXEL = 48 / 256**2
CELL_SIDES = (256, 256, 128, 128, 128, 128, 85, 85, 64)
EMPTY_SHARE = 0.25
PERSON, IGNORED = 1, -1


class ScoutSamples:
    """Each sample is an `image`, `boxes` and their `kinds`: PERSON, IGNORED, or 0 for padding."""

    def __init__(self, labels: Labels, recipe: Recipe) -> None:
        self.photos, self.side, self._recipe = labels.photos, recipe.mosaic // SIZE_GRAIN * SIZE_GRAIN, recipe
        self.sizes = [(self.side, self.side)]
        self.empty = [photo for photo in labels.photos if not len(photo.boxes) and not len(photo.crowds)]

    def __len__(self) -> int:
        return len(self.photos)

    def render(self, index: int, size: Size, rng: np.random.Generator) -> dict[str, Array]:
        image = np.empty((size[1], size[0], 3), np.uint8)
        image[:] = random_fill(rng)
        if self.empty and rng.random() < 0.75:
            _paste(image, self._pick(self.empty, rng), geometry.whole(size), rng.uniform(1.2, 2), rng)
        grid, labelled = max(round(self.side / rng.choice(CELL_SIDES)), 1), []
        photo = self.photos[index]
        for (x0, x1), (y0, y1) in product(pairwise(self._lines(grid, rng)), pairwise(self._lines(grid, rng))):
            cell, fill = np.array((x0, y0, x1, y1)), 0.55 * 3 ** np.sqrt(rng.random())
            labelled.append(_paste(image, photo, cell, fill, rng, lying=happens(rng, self._recipe.lying)))
            photo = self._pick(self.empty if self.empty and rng.random() < EMPTY_SHARE else self.photos, rng)
        rows, most = np.concatenate(labelled), round(BOXES_PER_PIXEL * self.side**2)
        rows = rows[np.lexsort((-geometry.areas(rows[:, :4]), -rows[:, 4]))][:most]
        rows = np.pad(rows, ((0, most - len(rows)), (0, 0))).astype(np.float32)
        image = degrade(recolour(image, rng, self._recipe.colour), rng, self._recipe.poor_light)
        return {"image": image, "boxes": rows[:, :4], "kinds": rows[:, 4]}

    def mirrored(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        boxes = batch["boxes"].clone()
        boxes[..., ::2] = self.side - boxes[..., ::2].flip(-1)
        return batch | {"image": batch["image"].flip(2), "boxes": boxes}

    def _lines(self, grid: int, rng: np.random.Generator) -> list[int]:
        inner = (np.arange(1, grid) + rng.uniform(-0.25, 0.25, grid - 1)) * self.side / grid
        return [0, *inner.astype(int), self.side]

    @staticmethod
    def _pick(photos: list[Photo], rng: np.random.Generator) -> Photo:
        return photos[rng.integers(len(photos))]


def _paste(
    image: Pixels, photo: Photo, cell: Array, fill: float, rng: np.random.Generator, lying: bool = False
) -> Array:
    """Draw the photo in the cell, at `fill` times the cell's size. Returns rows of box and kind."""
    scale = fill * float(geometry.areas(cell) / np.prod(photo.size)) ** 0.5
    size = geometry.scaled((round(photo.size[0] * rng.uniform(0.9, 1.1)), photo.size[1]), scale, 1)
    pixels = cv2.resize(read_scaled(photo, scale), size)
    boxes = geometry.rescale(np.concatenate((photo.boxes, photo.crowds)), photo.size, size)
    if lying:
        pixels, boxes, size = cv2.transpose(pixels), boxes[:, (1, 0, 3, 2)], (size[1], size[0])
    if rng.random() < 0.5:
        pixels, boxes[:, ::2] = cv2.flip(pixels, 1), size[0] - boxes[:, 2::-2]
    left, top = (cell[:2] + rng.random(2) * (geometry.extents(cell) - size)).astype(int)
    window = np.r_[np.maximum(cell[:2], (left, top)), np.minimum(cell[2:], np.add((left, top), size))].astype(int)
    x0, y0, x1, y1 = window
    image[y0:y1, x0:x1] = pixels[y0 - top : y1 - top, x0 - left : x1 - left]

    shown = (boxes + (left, top, left, top)).clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
    extents, areas = geometry.extents(shown), geometry.areas(shown)
    findable = (areas > 0.3 * geometry.areas(boxes)) & (extents.max(1) > 12) & (extents.min(1) > 3)
    kinds = np.where(findable & (np.arange(len(boxes)) < len(photo.boxes)), PERSON, IGNORED)
    return np.column_stack((shown, kinds))[areas > 0]

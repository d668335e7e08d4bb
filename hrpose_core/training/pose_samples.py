"""Augmented crops for MPPose, one person each."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Pixels
from hrpose_core.labels import Labels, Photo
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.training.photos import random_fill, read_scaled, recolour
from hrpose_core.training.recipe import Recipe

ROTATED_SHARE = 0.6
UPPER_HALF_SHARE = 0.75
EMPTY_TRIES = 20


class PoseSamples:
    """A sample is an `image` and, by joint: `xy` from the crop's corner, `seen`, `known` and OKS `tolerance`."""

    def __init__(self, labels: Labels, architecture: MPPoseArchitecture, recipe: Recipe) -> None:
        self._photos, self._skeleton, self._recipe = labels.photos, labels.skeleton, recipe
        self._size = np.array((architecture.width, architecture.height))
        self._people = [
            (photo, person)
            for photo in labels.photos
            for person in np.flatnonzero(photo.posed & (geometry.extents(photo.boxes).min(1) > 1))
        ]
        self._decoys = [(photo, box) for photo in labels.photos for box in photo.decoys]

    def __len__(self) -> int:
        return len(self._people)

    def render(self, index: int, rng: np.random.Generator) -> dict[str, Array]:
        empty = self._empty_box(rng) if rng.random() < self._recipe.empty else None
        if empty:
            return self._crop(*empty, np.zeros((len(self._skeleton.joints), 3)), 1.0, rng)
        photo, person = self._people[index]
        joints = photo.joints[person]
        return self._crop(photo, self._maybe_half(photo.boxes[person], joints, rng), joints, photo.areas[person], rng)

    def _empty_box(self, rng: np.random.Generator) -> tuple[Photo, Array] | None:
        """A labelled decoy if the set has any, or else a random box that touches nobody."""
        for _ in range(EMPTY_TRIES):
            if self._decoys:
                photo, box = self._decoys[rng.integers(len(self._decoys))]
            else:
                photo = self._photos[rng.integers(len(self._photos))]
                box = geometry.box_at(
                    rng.random(2) * photo.size, rng.uniform(0.15, 0.6) * min(photo.size) * np.array((0.6, 1))
                )
            people = np.concatenate((photo.boxes, photo.crowds))
            if geometry.areas(box) > 1 and not geometry.intersections(box[None], people).any():
                return photo, box
        return None

    def _maybe_half(self, box: Array, joints: Array, rng: np.random.Generator) -> Array:
        seen = joints[:, 2] > 0
        half = seen & (self._skeleton.upper_body == (rng.random() < UPPER_HALF_SHARE))
        if rng.random() >= self._recipe.half_body or seen.sum() <= 8 or half.sum() <= 3:
            return box
        tight = geometry.bounds(joints[:, :2], half)
        return tight + (0.12 * geometry.extents(tight).max() + 4) * np.array((-1, -1, 1, 1))

    def _crop(self, photo: Photo, box: Array, joints: Array, area: float, rng: np.random.Generator) -> dict[str, Array]:
        recipe, size = self._recipe, self._size
        step = geometry.Crop.around(box, (size[0], size[1])).step[0] * (1 + rng.uniform(-1, 1) * recipe.scale)
        middle = geometry.middles(box) + rng.triangular(-1, 0, 1, 2) * recipe.shift * step * size
        limit = 180 if rng.random() < recipe.upside_down else recipe.rotation * (rng.random() < ROTATED_SHARE)
        angle, mirrored = np.radians(rng.uniform(-limit, limit)), rng.random() < 0.5
        turn = np.array(((np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))))
        linear = np.diag((-1 if mirrored else 1, 1)) @ turn / step
        offset = size / 2 - linear @ middle

        joints = joints[self._skeleton.mirror] if mirrored else joints
        xy = (joints[:, :2] + 0.5) @ linear.T + offset
        truth = {
            "xy": xy,
            "seen": (joints[:, 2] > 0) & ((xy >= 0) & (xy < size)).all(1),
            "known": joints[:, 2] >= 0,
            "tolerance": 8 * area / step**2 * np.square(self._skeleton.sigmas),
        }
        image = self._paint(photo, linear, offset, 1 / step, rng)
        return {"image": image} | {name: values.astype(np.float32) for name, values in truth.items()}

    def _paint(self, photo: Photo, linear: Array, offset: Array, scale: float, rng: np.random.Generator) -> Pixels:
        """`linear` and `offset` take distances from the photo's corner to distances from the crop's."""
        source, size = read_scaled(photo, scale), self._size
        linear = linear * np.divide(photo.size, source.shape[1::-1])
        warp = np.column_stack((linear, offset + linear.sum(1) / 2 - 0.5))
        image = cv2.warpAffine(source, warp, size.tolist(), borderValue=random_fill(rng))
        if rng.random() < self._recipe.occlusion:
            x0, y0, x1, y1 = geometry.box_at(rng.random(2) * size, rng.uniform(0.16, 0.4, 2) * size).clip(0).astype(int)
            image[y0:y1, x0:x1] = rng.integers(0, 256, 3)
        return recolour(image, rng, self._recipe.colour)

"""Augmented crops for MPPose, one person each."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.imaging import geometry
from hrpose_core.labels import Labels, Photo
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.training.photos import degrade, happens, random_fill, read_scaled, recolour
from hrpose_core.training.recipe import Recipe

ROTATED_SHARE = 0.6
UPPER_HALF_SHARE = 0.75
EMPTY_TRIES = 20
CUT_SIDE_SHARES = (0.13, 0.2, 0.13, 0.54)
"""How often the picture ends at a person's left, top, right and bottom."""
DEEPEST_CUTS = (0.55, 0.6, 0.55, 0.8)


class _Subject(NamedTuple):
    """Whom a crop shows."""

    photo: Photo
    box: Array
    joints: Array
    area: float
    window: Array
    """The part of the photo that may be shown."""


class PoseSamples:
    """A sample is an `image` and, by joint: `xy` from the crop's corner, `seen`, `known` and OKS `tolerance`."""

    def __init__(self, labels: Labels, architecture: MPPoseArchitecture, recipe: Recipe) -> None:
        self._photos, self._skeleton, self._recipe = labels.photos, labels.skeleton, recipe
        self.sizes, self._mirror = architecture.sizes, labels.skeleton.mirror
        self._people = [
            (photo, person)
            for photo in labels.photos
            for person in np.flatnonzero(photo.posed & (geometry.extents(photo.boxes).min(1) > 1))
        ]
        self._decoys = [(photo, box) for photo in labels.photos for box in photo.decoys]

    def __len__(self) -> int:
        return len(self._people)

    def render(self, index: int, size: Size, rng: np.random.Generator) -> dict[str, Array]:
        if rng.random() < self._recipe.empty and (empty := self._empty_box(rng)):
            photo, box = empty
            nobody = _Subject(photo, box, np.zeros((len(self._skeleton.joints), 3)), 1.0, geometry.whole(photo.size))
            return self._crop(nobody, size, rng)
        photo, person = self._people[index]
        box, joints = photo.boxes[person], photo.joints[person]
        subject = _Subject(
            photo, self._maybe_half(box, joints, rng), joints, photo.areas[person], geometry.whole(photo.size)
        )
        return self._crop(_cut(subject, rng) if happens(rng, self._recipe.cut) else subject, size, rng)

    def mirrored(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        truth = {name: values[:, self._mirror] for name, values in batch.items() if name != "image"}
        truth["xy"][..., 0] = batch["image"].shape[2] - truth["xy"][..., 0]
        return {"image": batch["image"].flip(2)} | truth

    def _empty_box(self, rng: np.random.Generator) -> tuple[Photo, Array] | None:
        """A labelled decoy if the set has any, or else a random box that touches nobody."""
        for _ in range(EMPTY_TRIES):
            if self._decoys:
                photo, box = self._decoys[rng.integers(len(self._decoys))]
            else:
                photo, box = self._random_box(rng)
            if _shows_nobody(photo, box):
                return photo, box
        return None

    def _random_box(self, rng: np.random.Generator) -> tuple[Photo, Array]:
        photo = self._photos[rng.integers(len(self._photos))]
        middle = rng.random(2) * photo.size
        return photo, geometry.box_at(middle, rng.uniform(0.15, 0.6) * min(photo.size) * np.array((0.6, 1)))

    def _scenery(self, size: Size, rng: np.random.Generator) -> Pixels | None:
        """A piece of some photo that shows nobody. It stands for the desks and door frames that hide people."""
        for _ in range(EMPTY_TRIES):
            photo, box = self._random_box(rng)
            box = geometry.clip(geometry.grown(box, geometry.extents(box)[0] / 3), photo.size)
            if _shows_nobody(photo, box):
                source = read_scaled(photo, size[1] / geometry.extents(box)[1])
                return cv2.resize(_window_of(photo, source, box)[0], size)
        return None

    def _maybe_half(self, box: Array, joints: Array, rng: np.random.Generator) -> Array:
        seen = joints[:, 2] > 0
        half = seen & (self._skeleton.upper_body == (rng.random() < UPPER_HALF_SHARE))
        if rng.random() >= self._recipe.half_body or seen.sum() <= 8 or half.sum() <= 3:
            return box
        tight = geometry.bounds(joints[:, :2], half)
        return geometry.grown(tight, 0.12 * geometry.extents(tight).max() + 4)

    def _crop(self, subject: _Subject, size: Size, rng: np.random.Generator) -> dict[str, Array]:
        recipe, extent = self._recipe, np.array(size)
        step = geometry.Crop.around(subject.box, size).step[0] * (1 + rng.uniform(-1, 1) * recipe.scale)
        middle = geometry.middles(subject.box) + rng.triangular(-1, 0, 1, 2) * recipe.shift * step * extent
        limit = 0.0
        if rng.random() < recipe.upside_down:
            limit = 180.0
        elif rng.random() < ROTATED_SHARE:
            limit = recipe.rotation
        angle, mirrored = np.radians(rng.uniform(-limit, limit)), rng.random() < 0.5
        linear = np.diag((-1 if mirrored else 1, 1)) @ geometry.rotation(angle) / step
        offset = extent / 2 - linear @ middle

        joints = subject.joints[self._mirror] if mirrored else subject.joints
        xy = (joints[:, :2] + 0.5) @ linear.T + offset
        truth = {
            "xy": xy,
            "seen": (joints[:, 2] > 0) & ((xy >= 0) & (xy < extent)).all(1),
            "known": joints[:, 2] >= 0,
            "tolerance": 8 * subject.area / step**2 * np.square(self._skeleton.sigmas),
        }
        scenery = self._scenery(size, rng) if happens(rng, recipe.clutter) else None
        image = self._spoil(_warp(subject, linear, offset, size, scenery, rng), scenery, rng)
        return {"image": image} | {name: values.astype(np.float32) for name, values in truth.items()}

    def _spoil(self, image: Pixels, scenery: Pixels | None, rng: np.random.Generator) -> Pixels:
        """Makes a hard crop of an easy one, whose labels stay right."""
        size = np.array(image.shape[1::-1])
        if happens(rng, self._recipe.bystander):
            self._add_bystander(image, rng)
        if rng.random() < self._recipe.occlusion:
            x0, y0, x1, y1 = geometry.box_at(rng.random(2) * size, rng.uniform(0.16, 0.4, 2) * size).clip(0).astype(int)
            image[y0:y1, x0:x1] = rng.integers(0, 256, 3) if scenery is None else scenery[y0:y1, x0:x1]
        return degrade(recolour(image, rng, self._recipe.colour), rng, self._recipe.poor_light)

    def _add_bystander(self, image: Pixels, rng: np.random.Generator) -> None:
        """An oval of another person, beside or below the crop's middle, so that it stays clear who is meant."""
        photo, person = self._people[rng.integers(len(self._people))]
        box, size = photo.boxes[person], np.array(image.shape[1::-1])
        scale = rng.uniform(0.5, 1.0) * (size / geometry.extents(box)).min()
        direction = rng.uniform(-0.15, 1.15) * np.pi
        middle = size * (0.5 + rng.uniform(0.28, 0.5) * np.array((np.cos(direction), np.sin(direction))))
        source = read_scaled(photo, scale)
        warp = np.c_[
            np.diag(scale * np.divide(photo.size, source.shape[1::-1])), middle - scale * geometry.middles(box)
        ]
        oval = np.zeros(image.shape[:2], np.uint8)
        axes = np.minimum(scale * geometry.extents(box), size * (0.55, 0.7))
        cv2.ellipse(oval, (middle.tolist(), axes.tolist(), 0), 1, -1)
        cv2.copyTo(cv2.warpAffine(source, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE), oval, image)


def _cut(subject: _Subject, rng: np.random.Generator) -> _Subject:
    """The subject in a picture that ends in the midst of them, unless too little of them would be left."""
    side = rng.choice(4, p=CUT_SIDE_SHARES)
    box, window, joints = subject.box.copy(), subject.window.copy(), subject.joints.copy()
    box[side] += (box[side - 2] - box[side]) * rng.uniform(0.1, DEEPEST_CUTS[side])
    window[side] = box[side]
    outside = ((joints[:, :2] + 0.5 < window[:2]) | (joints[:, :2] + 0.5 >= window[2:])).any(1)
    joints[outside & (joints[:, 2] > 0), 2] = 0
    if (joints[:, 2] > 0).sum() < 4 or geometry.extents(geometry.clip(window, subject.photo.size)).min() < 8:
        return subject
    area = subject.area * geometry.areas(box) / geometry.areas(subject.box)
    return _Subject(subject.photo, box, joints, float(area), geometry.clip(window, subject.photo.size))


def _shows_nobody(photo: Photo, box: Array) -> bool:
    people = np.concatenate((photo.boxes, photo.crowds))
    return bool(geometry.areas(box) > 1) and not geometry.intersections(box[None], people).any()


def _window_of(photo: Photo, source: Pixels, window: Array) -> tuple[Pixels, Array]:
    """At least a pixel of `source`, which is the photo at any scale, and where that part begins in it."""
    source_size = (source.shape[1], source.shape[0])
    window = geometry.rescale(window, photo.size, source_size).round().astype(int)
    x0, y0 = corner = np.minimum(window[:2], np.subtract(source_size, 1))
    return source[y0 : max(window[3], y0 + 1), x0 : max(window[2], x0 + 1)], corner


def _warp(
    subject: _Subject, linear: Array, offset: Array, size: Size, scenery: Pixels | None, rng: np.random.Generator
) -> Pixels:
    """`linear` and `offset` take distances from the photo's corner to distances from the crop's."""
    source = read_scaled(subject.photo, float(np.linalg.norm(linear[0])))
    shown, corner = _window_of(subject.photo, source, subject.window)
    linear = linear * np.divide(subject.photo.size, source.shape[1::-1])
    warp = np.column_stack((linear, offset + linear @ (corner + 0.5) - 0.5))
    if scenery is None:
        return cv2.warpAffine(shown, warp, size, borderValue=random_fill(rng))
    return cv2.warpAffine(shown, warp, size, scenery.copy(), borderMode=cv2.BORDER_TRANSPARENT)

"""Labelled photos, whatever file they came from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from hrpose_core.anatomy.skeleton import Skeleton
from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.errors import InputError, first_line
from hrpose_core.imaging import geometry
from hrpose_core.sources.images import read_image

UNKNOWN = -1
LARGEST_NUMBER = 1e9
FILLED_SHARE = 0.53
"""How much of their box a person fills, on average."""


@dataclass(frozen=True)
class Photo:
    id: int
    path: Path
    size: Size
    """The size that the labels refer to; the file may be a resized copy."""
    boxes: Array
    """[people, 4]"""
    joints: Array
    """[people, joints, 3]: x, y and a flag that is positive if labelled, 0 if out of view, -1 if unknown."""
    areas: Array
    """[people]: the area that OKS scales by."""
    crowds: Array
    """[n, 4]: boxes that count neither as a person nor as background."""
    crowd_areas: Array
    decoys: Array
    """[n, 4]: boxes that hold something else than a person."""
    rows: Array
    """[people]: each person's place in the file's list."""

    @property
    def posed(self) -> Array:
        return self.joints[..., 2].max(1) > 0

    def read(self) -> Pixels:
        """The file's pixels, turned as its EXIF tag says only if the labelled size shows that it was."""
        image = read_image(self.path, upright=False)
        width, height = self.size
        return read_image(self.path) if width != height and image.shape[:2] == (width, height) else image


@dataclass(frozen=True)
class Labels:
    skeleton: Skeleton
    photos: list[Photo]

    def with_skeleton(self, skeleton: Skeleton) -> Labels:
        """Joints go by name, and those that these labels lack are unknown. Boxes are drawn around the joints."""
        if skeleton == self.skeleton:
            return self
        shared = tuple(name for name in skeleton.joints if name in self.skeleton.joints)

        def converted(photo: Photo) -> Photo:
            joints = np.tile((0.0, 0, UNKNOWN), (len(photo.joints), len(skeleton.joints), 1))
            joints[:, skeleton.indices(shared)] = photo.joints[:, self.skeleton.indices(shared)]
            boxes = np.where(photo.posed[:, None], boxes_around(photo.joints), photo.boxes)
            return replace(photo, joints=joints, boxes=boxes, areas=FILLED_SHARE * geometry.areas(boxes))

        return Labels(skeleton, list(map(converted, self.photos)))

    def split(self, share: float, seed: int) -> tuple[Labels, Labels]:
        """For training and for validation. Runs of neighbours stay together, as a video's frames resemble the next."""
        runs = np.array_split(np.arange(len(self.photos)), min(len(self.photos), 40))
        chosen = np.random.default_rng(seed).permutation(len(runs))[: max(round(share * len(runs)), 1)]
        held = set(np.concatenate([runs[run] for run in chosen]).tolist())
        parts = [[photo for at, photo in enumerate(self.photos) if (at in held) == side] for side in (False, True)]
        if not all(any(len(photo.boxes) for photo in part) for part in parts):
            raise InputError(f"{len(self.photos)} photos have too few people to hold some out: set holdout to 0")
        return Labels(self.skeleton, parts[0]), Labels(self.skeleton, parts[1])


def boxes_around(joints: Array) -> Array:
    tight = geometry.bounds(joints[..., :2], joints[..., 2] > 0)
    return geometry.grown(tight, 0.07 * geometry.extents(tight).max(-1, keepdims=True))


def image_file(folder: Path, name: str) -> tuple[Path, Size]:
    """Opens only its header. Windows tools write `\\` between folders."""
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"its file {path} is missing; --images names the folder")
    with PIL.Image.open(path) as image:
        return path, image.size


def numbers(record: dict[str, Any], key: str, shape: tuple[int, ...]) -> Array:
    try:
        values = np.array(record[key], float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{key!r} must hold numbers only") from error
    if values.size != np.prod(shape):
        raise ValueError(f"{key!r} must hold {np.prod(shape)} numbers, not {values.size}")
    if not np.isfinite(values).all():
        raise ValueError(f"{key!r} holds a null, NaN or infinite value")
    if np.abs(values).max() > LARGEST_NUMBER:
        raise ValueError(f"{key!r} holds a value beyond any image's size")
    return values.reshape(shape)


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    """Names the file or record that is being read when something is wrong with it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: it lacks {error}") from error
    except RecursionError as error:
        raise InputError(f"{place}: it is nested too deeply") from error
    except (
        InputError,
        OverflowError,
        ValueError,
        TypeError,
        AttributeError,
        OSError,
        PIL.Image.DecompressionBombError,
    ) as error:
        raise InputError(f"{place}: {first_line(error)}") from error

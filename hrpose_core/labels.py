"""Labelled photos, from COCO's keypoint format or MPII's."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from hrpose_core import geometry
from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.errors import InputError, first_line
from hrpose_core.skeleton import COCO, MPII, Skeleton
from hrpose_core.sources.images import read_image

MPII_SCALE = 200
"""MPII gives a person's height in units of this many pixels."""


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


def read_labels(path: Path, images: Path | None = None) -> Labels:
    """`images` is the folder that the file's image names are relative to; by default, `images` beside it."""
    images = images or path.with_name("images")
    try:
        document = json.loads(path.read_bytes())
        labels = _from_mpii(document, images) if isinstance(document, list) else _from_coco(document, images)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or first_line(error)}") from error
    except KeyError as error:
        raise InputError(f"{path} is not in COCO's or MPII's keypoint format: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not in COCO's or MPII's keypoint format: {first_line(error)}") from error
    if not any(len(photo.boxes) for photo in labels.photos):
        raise InputError(f"{path} labels no person")
    missing = [photo.path for photo in labels.photos if not photo.path.is_file()]
    if missing:
        raise InputError(f"{len(missing)} of the images in {path} are missing; the first is {missing[0]}")
    return labels


def _from_coco(document: dict[str, Any], images: Path) -> Labels:
    categories = document.get("categories") or [{"id": 1}]
    person = next((c for c in categories if c.get("keypoints") or c.get("name") == "person"), categories[0])["id"]
    people, crowds, decoys = (defaultdict[int, list[dict[str, Any]]](list) for _ in range(3))
    for row, record in enumerate(document["annotations"]):
        kind = decoys if record.get("category_id", person) != person else crowds if record.get("iscrowd") else people
        kind[record["image_id"]].append(record | {"row": row})

    def photo(image: dict[str, Any]) -> Photo:
        own = people[image["id"]]
        joints = [record.get("keypoints") or [0] * 3 * len(COCO.joints) for record in own]
        if any(len(values) != 3 * len(COCO.joints) for values in joints):
            raise ValueError(f"a person of image {image['id']} does not have COCO's 17 joints")
        return Photo(
            id=image["id"],
            path=images / image["file_name"],
            size=(image["width"], image["height"]),
            boxes=_coco_boxes(own),
            joints=np.array(joints, float).reshape(-1, len(COCO.joints), 3),
            areas=_coco_areas(own),
            crowds=_coco_boxes(crowds[image["id"]]),
            crowd_areas=_coco_areas(crowds[image["id"]]),
            decoys=_coco_boxes(decoys[image["id"]]),
            rows=np.array([record["row"] for record in own], int),
        )

    return Labels(COCO, [photo(image) for image in document["images"]])


def _coco_boxes(records: list[dict[str, Any]]) -> Array:
    boxes = np.array([record["bbox"] for record in records], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _coco_areas(records: list[dict[str, Any]]) -> Array:
    """Where the file has none: a person fills 53% of their box, on average."""
    return np.array([record.get("area") or 0.53 * record["bbox"][2] * record["bbox"][3] for record in records])


def _from_mpii(records: list[dict[str, Any]], images: Path) -> Labels:
    """The JSON layout of HRNet and mmpose: a record a person, in MATLAB's coordinates, which start at 1."""
    rows = defaultdict(list)
    for row, record in enumerate(records):
        rows[record["image"]].append(row)
    photos: list[Photo] = []
    for name, own in rows.items():
        xy, flags, centres, scales = (
            np.array([records[row][key] for row in own], float) for key in ("joints", "joints_vis", "center", "scale")
        )
        if xy.shape[1:] != (len(MPII.joints), 2):
            raise ValueError(f"a person of {name} does not have MPII's 16 joints")
        lowered = centres - 1 + scales[:, None] * (0, 15)  # the customary shift, which keeps the feet in
        boxes = geometry.box_at(lowered, MPII_SCALE * scales[:, None])
        with PIL.Image.open(images / name) as image:
            size = image.size
        joints, nothing = np.dstack((xy - 1, flags)), np.zeros((0, 4))
        areas = 0.25 * geometry.areas(boxes)  # the boxes are square
        photos.append(
            Photo(len(photos), images / name, size, boxes, joints, areas, nothing, np.zeros(0), nothing, np.array(own))
        )
    return Labels(MPII, photos)

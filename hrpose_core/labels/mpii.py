"""MPII's labels in the JSON layout of HRNet and mmpose: a record a person, in coordinates that start at 1."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from hrpose_core.anatomy.skeleton import MPII
from hrpose_core.imaging import geometry
from hrpose_core.labels.photos import Labels, Photo, blaming, image_file, numbers

SCALE = 200
"""MPII gives a person's height in units of this many pixels."""
_JOINTS = len(MPII.joints)


def from_mpii(records: list[dict[str, Any]], images: Path) -> Labels:
    people, files = defaultdict(list), {}
    for row, record in enumerate(records):
        with blaming(f"record {row}"):
            name, scale = record["image"], numbers(record, "scale", (1,))
            if name not in files:
                files[name] = image_file(images, name)
            lowered = numbers(record, "center", (2,)) - 1 + scale * (0, 15)  # the customary shift, for the feet
            joints = np.c_[numbers(record, "joints", (_JOINTS, 2)) - 1, numbers(record, "joints_vis", (_JOINTS,))]
            people[name].append((geometry.box_at(lowered, SCALE * scale), joints, row))
    photos, nothing = list[Photo](), np.zeros((0, 4))
    for name, own in people.items():
        boxes, joints, rows = map(np.array, zip(*own, strict=True))
        areas = 0.25 * geometry.areas(boxes)  # the boxes are square
        photos.append(Photo(len(photos), *files[name], boxes, joints, areas, nothing, np.zeros(0), nothing, rows))
    return Labels(MPII, photos)

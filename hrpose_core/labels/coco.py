"""COCO's keypoint format, as COCO, CVAT and `hrpose label` write it."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array, Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import check_size
from hrpose_core.labels.photos import FILLED_SHARE, UNKNOWN, Labels, Photo, blaming, boxes_around, image_file, numbers

DOUBTFUL = "doubtful"
"""Our own key of an annotation: the joints that a model only guessed. CVAT drops it, so reviewed joints count."""
_JOINTS = len(COCO.joints)


class _Entry(NamedTuple):
    box: Array
    joints: Array
    area: float
    row: int


def from_coco(document: dict[str, Any], images: Path) -> Labels:
    annotations, categories = document["annotations"], document.get("categories") or [{"id": 1}]
    # Roboflow puts a category of the same name first, which stands for the whole set and labels nobody.
    used = {str(record.get("category_id")) for record in annotations if isinstance(record, dict)}
    likely = [c for c in categories if c.get("keypoints") or str(c.get("name")).lower() == "person"]
    person = max(likely or categories, key=lambda c: (str(c["id"]) in used, bool(c.get("keypoints"))))
    order, files = _joint_order(person), dict[int, tuple[Path, Size]]()
    for row, image in enumerate(document["images"]):
        with blaming(f"images[{row}]"):
            path, size = image_file(images, image["file_name"])
            if image.get("width") and image.get("height"):
                size = int(image["width"]), int(image["height"])
                check_size(*size)
            if files.setdefault(int(image["id"]), (path, size))[0] != path:
                raise ValueError(f"another image has its id, {image['id']}")

    people, crowds, decoys = (defaultdict[int, list[_Entry]](list) for _ in range(3))
    for row, record in enumerate(annotations):
        with blaming(f"annotations[{row}]" + (f" (id {record['id']})" if "id" in record else "")):
            image_id, category = int(record["image_id"]), int(record.get("category_id", person["id"]))
            if image_id not in files:
                raise ValueError(f"no image has its image_id, {image_id}")
            kind = decoys if category != int(person["id"]) else crowds if int(record.get("iscrowd") or 0) else people
            joints = _joints(record, files[image_id][1])[order] if kind is people else np.zeros((_JOINTS, 3))
            box = _box(record, joints)
            area = numbers(record, "area", ()) if record.get("area") else FILLED_SHARE * geometry.areas(box)
            if area < 0:
                raise ValueError("'area' must not be negative")
            kind[image_id].append(_Entry(box, joints, float(area), row))

    def photo(image_id: int) -> Photo:
        own, crowd = people[image_id], crowds[image_id]
        return Photo(
            image_id,
            *files[image_id],
            boxes=_boxes(own),
            joints=np.reshape([entry.joints for entry in own], (-1, _JOINTS, 3)),
            areas=np.array([entry.area for entry in own]),
            crowds=_boxes(crowd),
            crowd_areas=np.array([entry.area for entry in crowd]),
            decoys=_boxes(decoys[image_id]),
            rows=np.array([entry.row for entry in own], int),
        )

    return Labels(COCO, list(map(photo, files)))


def _joint_order(category: dict[str, Any]) -> list[int]:
    """A labelling tool lists joints in the order in which its user drew them, or only numbers them."""
    names = ["_".join(str(name).lower().replace("-", " ").split()) for name in category.get("keypoints") or ()]
    if all(name.isdecimal() for name in names):
        return list(range(_JOINTS))
    if sorted(names) != sorted(COCO.joints):
        raise ValueError(f"its joints must be COCO's {_JOINTS} ({', '.join(COCO.joints)}), not {', '.join(names)}")
    return [names.index(name) for name in COCO.joints]


def _joints(record: dict[str, Any], size: Size) -> Array:
    if not record.get("keypoints"):
        return np.zeros((_JOINTS, 3))
    joints = numbers(record, "keypoints", (_JOINTS, 3))
    labelled = joints[joints[:, 2] > 0, :2]
    if not np.isin(joints[:, 2], (UNKNOWN, 0, 1, 2)).all():
        raise ValueError("every third value of 'keypoints' must be a flag: 0, 1, 2, or -1 for unknown")
    if len(labelled) > 2 and (labelled.max() <= 1 or (np.abs(labelled / size - 0.5) > 1.5).any()):
        raise ValueError(f"its joints are not in pixels of its {size[0]} x {size[1]} image")
    joints[np.isin(np.arange(_JOINTS), record.get(DOUBTFUL, ())), 2] = UNKNOWN
    return joints


def _box(record: dict[str, Any], joints: Array) -> Array:
    if not record.get("bbox") and joints[:, 2].max() > 0:
        return boxes_around(joints)
    corner, extent = numbers(record, "bbox", (2, 2))
    if (extent < 0).any():
        raise ValueError("'bbox' must be x, y, width and height, and has a negative size")
    return np.r_[corner, corner + extent]


def _boxes(entries: list[_Entry]) -> Array:
    return np.reshape([entry.box for entry in entries], (-1, 4))

"""COCO's average precision, by pycocotools."""

from __future__ import annotations

import contextlib
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from hrpose_core.imaging import geometry
from hrpose_core.labels import Labels
from hrpose_core.sinks.coco_results import Record

_FIGURES = {
    "keypoints": {"AP": 0, "AP50": 1, "AP75": 2, "AP medium": 3, "AP large": 4, "AR": 5},
    "bbox": {"AP": 0, "AP50": 1, "AP75": 2, "AR": 8},
}


def average_precision(labels: Labels, records: list[Record], kind: str = "keypoints") -> dict[str, float | None]:
    """`kind` is `keypoints` or `bbox`. A figure is None if the set has nobody of that size."""
    if not records:
        return dict.fromkeys(_FIGURES[kind], 0.0)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = _as_coco(labels)
        evaluation = COCOeval(truth, truth.loadRes([dict(record) for record in records]), kind)
        evaluation.params.kpt_oks_sigmas = np.array(labels.skeleton.sigmas)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return {
        name: float(evaluation.stats[at]) if evaluation.stats[at] >= 0 else None for name, at in _FIGURES[kind].items()
    }


def _as_coco(labels: Labels) -> COCO:
    people: list[Record] = []
    no_joints = np.zeros((len(labels.skeleton.joints), 3))
    for photo in labels.photos:
        crowds = ((box, no_joints, area) for box, area in zip(photo.crowds, photo.crowd_areas, strict=True))
        for row, (box, joints, area) in enumerate((*zip(photo.boxes, photo.joints, photo.areas, strict=True), *crowds)):
            people.append(
                {
                    "id": len(people) + 1,
                    "image_id": photo.id,
                    "category_id": 1,
                    "iscrowd": int(row >= len(photo.boxes)),
                    "bbox": geometry.xywh(box),
                    "area": area,
                    "keypoints": joints.ravel().tolist(),
                    "num_keypoints": int((joints[:, 2] > 0).sum()),
                }
            )
    truth = COCO()
    images = [{"id": photo.id} for photo in labels.photos]
    truth.dataset = {"info": {}, "images": images, "annotations": people, "categories": [{"id": 1}]}
    truth.createIndex()
    return truth

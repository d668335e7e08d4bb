"""A model's poses as COCO annotations that CVAT imports and `hrpose train` reads."""

from __future__ import annotations

from typing import Any

import numpy as np

from hrpose_core.anatomy.similarity import body_boxes
from hrpose_core.anatomy.skeleton import COCO, LIMBS
from hrpose_core.imaging import geometry
from hrpose_core.labels.coco import DOUBTFUL
from hrpose_core.labels.photos import FILLED_SHARE
from hrpose_core.results import Result

SURE_JOINT = 0.35
CATEGORY = {"id": 1, "name": "person", "keypoints": list(COCO.joints), "skeleton": (LIMBS + 1).tolist()}


def annotate(result: Result, image_id: int, sure_person: float) -> list[dict[str, Any]]:
    """A doubtful joint has flag 1, which CVAT shows as occluded. A doubtful person is a crowd, which is not learned."""
    poses, records = result.poses, []
    boxes = geometry.clip(body_boxes(poses), result.size).round(1)
    for joints, score, box in zip(poses.joints, poses.scores.tolist(), boxes, strict=True):
        flags = np.where(joints[:, 2] >= SURE_JOINT, 2, joints[:, 2] > 0)
        points = zip(np.where(flags[:, None] > 0, joints[:, :2], 0).round(1).tolist(), flags.tolist(), strict=True)
        records.append(
            {
                "image_id": image_id,
                "category_id": CATEGORY["id"],
                "iscrowd": int(score < sure_person),
                "segmentation": [],
                "bbox": geometry.xywh(box),
                "area": round(FILLED_SHARE * float(geometry.areas(box)), 1),
                "keypoints": [value for (x, y), flag in points for value in (x, y, flag)],
                "num_keypoints": int((flags > 0).sum()),
                "score": round(score, 3),
                # A joint that was not seen may well be there, so its absence is not to be learned either.
                DOUBTFUL: np.flatnonzero(flags < 2).tolist(),
            }
        )
    return records

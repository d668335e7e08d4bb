"""Poses as records of COCO's keypoint results format."""

from __future__ import annotations

from typing import Any

from hrpose_core.results import Poses

Record = dict[str, Any]


def to_records(image_id: int, poses: Poses) -> list[Record]:
    joints, scores = poses.joints.astype(float).round(3), poses.scores.astype(float).round(5)
    return [
        {"image_id": image_id, "category_id": 1, "keypoints": person.ravel().tolist(), "score": float(score)}
        for person, score in zip(joints, scores, strict=True)
    ]

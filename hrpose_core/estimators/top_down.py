"""The scout finds a box a person; a crop reader reads each at full detail."""

from __future__ import annotations

import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.estimators.protocols import CropReader, Glance
from hrpose_core.estimators.scout import ScoutGlance
from hrpose_core.frame import Frame
from hrpose_core.geometry import Crop
from hrpose_core.results import Poses, Regions
from hrpose_core.settings import Settings
from hrpose_core.similarity import body_boxes, joint_similarity
from hrpose_core.skeleton import COCO, Skeleton

READERS_SAY = 0.7
"""In a person's score; the scout has the rest."""


class TopDown:
    def __init__(self, reader: CropReader, settings: Settings) -> None:
        self._reader, self.settings, self._scout = reader, settings, ScoutGlance(settings)
        self.device = reader.device if reader.device == settings.device else "cpu"
        self.description = f"scout on {self._scout.description}; {reader.description}"

    def glance(self, frame: Frame) -> Glance:
        return self._scout(frame, self.settings)

    def follow(self, expected: Poses, size: Size) -> Regions:
        boxes = geometry.clip(body_boxes(expected), size)
        return Regions(boxes, expected.scores).select(geometry.areas(boxes) > 1)

    def read(self, frame: Frame, regions: Regions) -> Poses:
        flip_test = self.settings.flip_test
        poses = read_boxes(self._reader, frame, regions.boxes, flip_test)
        if self.settings.second_look:
            boxes = geometry.clip((regions.boxes + body_boxes(poses)) / 2, frame.size)
            poses = _blend(poses, read_boxes(self._reader, frame, boxes, flip_test), boxes, COCO)
        return Poses(poses.joints, poses.scores.clip(0) ** READERS_SAY * regions.scores ** (1 - READERS_SAY))


def read_boxes(reader: CropReader, frame: Frame, boxes: Array, flip_test: bool, skeleton: Skeleton = COCO) -> Poses:
    """A pose for each box, in the frame's pixels."""
    crops = [Crop.around(box, reader.size) for box in boxes]
    if flip_test:
        crops += [crop.mirror() for crop in crops]
    poses = reader(frame.crop(crops))
    joints = np.array(poses.joints, float)
    for crop, person in zip(crops, joints, strict=True):
        person[:, :2] = crop.to_frame(person[:, :2])
    plain = Poses(joints[: len(boxes)], poses.scores[: len(boxes)])
    if not flip_test:
        return plain
    return _blend(plain, Poses(joints[len(boxes) :, skeleton.mirror], poses.scores[len(boxes) :]), boxes, skeleton)


def _blend(a: Poses, b: Poses, boxes: Array, skeleton: Skeleton) -> Poses:
    """Two readings of the same people. Where they disagree on a joint the surer wins: midway is surely wrong."""
    agreement = joint_similarity(a.xy, b.xy, geometry.areas(boxes), skeleton.sigmas)[..., None]
    a_score, b_score = (poses.joints[..., 2:].clip(1e-6) for poses in (a, b))
    share = np.where(agreement > 0.3, a_score / (a_score + b_score), a_score >= b_score)
    return Poses(share * a.joints + (1 - share) * b.joints, (a.scores + b.scores) / 2)

"""The scout or a detector finds a box a person; a crop reader reads each at full detail."""

from __future__ import annotations

import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.estimators.protocols import CropReader, Glance, Glancer
from hrpose_core.frame import Frame
from hrpose_core.geometry import Crop
from hrpose_core.results import Poses, Regions
from hrpose_core.settings import Settings
from hrpose_core.similarity import body_boxes, joint_similarity
from hrpose_core.skeleton import COCO, Skeleton

READERS_SAY = 0.7
"""A person's score is reader ** READERS_SAY * box ** (1 - READERS_SAY)."""
LIKELY_SHARE = 0.8


class TopDown:
    kind, unused_settings = "a top-down model", ("person_size", "pixel_budget")

    def __init__(self, reader: CropReader, glancer: Glancer, settings: Settings) -> None:
        self._reader, self._glancer, self.settings = reader, glancer, settings
        self.device = reader.device if reader.device == settings.device else "cpu"
        self.description = f"{glancer.description}; {reader.description}"

    def glance(self, frame: Frame) -> Glance:
        return self._glancer(frame, self.settings)

    def follow(self, expected: Poses, size: Size) -> Regions:
        boxes = geometry.clip(body_boxes(expected), size)
        return Regions(boxes, expected.scores).select(geometry.areas(boxes) > 1)

    def read(self, frame: Frame, regions: Regions) -> Poses:
        return self._read(frame, regions, mirrored=False)

    def look_again(self, frame: Frame, regions: Regions, poses: Poses) -> Poses:
        """Most of the scout's boxes hold nobody, so only those near enough to min_score are worth it."""
        likely = np.flatnonzero(poses.scores >= LIKELY_SHARE * self.settings.min_score)
        if not len(likely):
            return Poses()
        first, regions = poses.select(likely), regions.select(likely)
        boxes = geometry.clip((regions.boxes + body_boxes(first)) / 2, frame.size)
        return _blend(first, self._read(frame, Regions(boxes, regions.scores), mirrored=True), boxes, COCO)

    def _read(self, frame: Frame, regions: Regions, mirrored: bool) -> Poses:
        poses = read_boxes(self._reader, frame, regions.boxes, self.settings.flip_test, mirrored=mirrored)
        return Poses(poses.joints, poses.scores.clip(0) ** READERS_SAY * regions.scores ** (1 - READERS_SAY))


def read_boxes(
    reader: CropReader, frame: Frame, boxes: Array, flip_test: bool, skeleton: Skeleton = COCO, mirrored: bool = False
) -> Poses:
    """A pose for each box, in the frame's pixels."""
    crops = [Crop.around(box, reader.size) for box in boxes]
    if mirrored:
        crops = [crop.mirror() for crop in crops]
    if flip_test:
        crops += [crop.mirror() for crop in crops]
    poses = reader(frame.crop(crops))
    joints = np.array(poses.joints, float)
    for crop, person in zip(crops, joints, strict=True):
        person[:, :2] = crop.to_frame(person[:, :2])
        if crop.mirrored:
            person[:] = person[skeleton.mirror]
    plain = Poses(joints[: len(boxes)], poses.scores[: len(boxes)])
    if not flip_test:
        return plain
    return _blend(plain, Poses(joints[len(boxes) :], poses.scores[len(boxes) :]), boxes, skeleton)


def _blend(a: Poses, b: Poses, boxes: Array, skeleton: Skeleton) -> Poses:
    """Two readings of the same people. Where they disagree on a joint the surer wins: midway is surely wrong."""
    agreement = joint_similarity(a.xy, b.xy, geometry.areas(boxes), skeleton.sigmas)[..., None]
    a_score, b_score = (poses.joints[..., 2:].clip(1e-6) for poses in (a, b))
    share = np.where(agreement > 0.3, a_score / (a_score + b_score), a_score >= b_score)
    return Poses(share * a.joints + (1 - share) * b.joints, (a.scores + b.scores) / 2)

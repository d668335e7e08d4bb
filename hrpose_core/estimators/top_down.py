"""The scout or a detector finds a box a person; a crop reader reads each at full detail."""

from __future__ import annotations

import numpy as np

from hrpose_core.anatomy.similarity import body_boxes, keypoint_similarity, tilts
from hrpose_core.anatomy.skeleton import COCO, Skeleton
from hrpose_core.arrays import Array, Size
from hrpose_core.estimators.box_glance import BoxGlance
from hrpose_core.estimators.protocols import CropReader, Glance, MultiSizeReader
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import Frame
from hrpose_core.imaging.geometry import Crop
from hrpose_core.results import Poses, Regions
from hrpose_core.selection.people import upright_regions
from hrpose_core.settings import Settings

READER_WEIGHT = 0.7
"""A person's score is reader ** READER_WEIGHT * box ** (1 - READER_WEIGHT)."""
LIKELY_SHARE = 0.8
LYING_ASPECT, LYING_TILT = 1.3, np.radians(55)
SURE_SCORE, LYING_MARGIN = 0.7, 0.05


class TopDown:
    kind, unused_settings = "a top-down model", ("person_size", "pixel_budget")

    def __init__(self, reader: CropReader, glancer: BoxGlance, settings: Settings) -> None:
        self._reader, self._glancer, self.settings = reader, glancer, settings
        self.device = reader.device if reader.device == settings.device else "cpu"
        self.description = f"{glancer.description}; {reader.description}"

    def glance(self, frame: Frame) -> Glance:
        return self._glancer(frame, self.settings)

    def glance_parts(self, size: Size) -> int:
        return len(self._glancer.parts(size, self.settings))

    def glance_part(self, frame: Frame, part: int) -> Glance:
        return self._glancer(frame, self.settings, part)

    def follow(self, expected: Poses, size: Size) -> Regions:
        regions = upright_regions(expected, size)
        return regions.select(geometry.areas(regions.boxes) > 1)

    def read(self, frame: Frame, regions: Regions) -> Poses:
        return self._try_lying(frame, regions, self._read(frame, regions, mirrored=False))

    def look_again(self, frame: Frame, regions: Regions, poses: Poses) -> Poses:
        """Reads the likely people again, mirrored. Most boxes hold nobody, so those far below min_score are dropped."""
        likely = np.flatnonzero(poses.scores >= LIKELY_SHARE * self.settings.min_score)
        if not len(likely):
            return Poses()
        first, regions = poses.select(likely), regions.select(likely)
        boxes = geometry.clip((regions.boxes + body_boxes(first)) / 2, frame.size)
        rotated_boxes = np.c_[np.zeros(len(boxes)), geometry.extents(boxes)]
        if (lying := np.abs(tilts(first)) > LYING_TILT).any():
            upright = upright_regions(first.select(lying), frame.size)
            boxes[lying], rotated_boxes[lying] = upright.boxes, upright.rotated_boxes
        second = self._read(frame, Regions(boxes, regions.scores, rotated_boxes=rotated_boxes), mirrored=True)
        return _blend(first, second, boxes, COCO)

    def _try_lying(self, frame: Frame, regions: Regions, poses: Poses) -> Poses:
        """Readers know upright people best, so a doubtful pose in a wide box is read turned either way too."""
        width, height = geometry.extents(regions.boxes).T
        may_lie = np.isnan(regions.rotated_boxes_or_nan[:, 0]) & (width > LYING_ASPECT * height)
        doubtful = np.flatnonzero(may_lie & (poses.scores < SURE_SCORE))
        if not len(doubtful):
            return poses
        twice = doubtful.repeat(2)
        rotated_boxes = np.c_[np.tile((np.pi / 2, -np.pi / 2), len(doubtful)), height[twice], width[twice]]
        turned = self._read(
            frame, Regions(regions.boxes[twice], regions.scores[twice], rotated_boxes=rotated_boxes), mirrored=False
        )
        # Three tries give anything a better score, so a turned reading must win clearly, and must lie as it was read.
        lies_so = np.cos(tilts(turned) - rotated_boxes[:, 0]) > 0.5
        chosen, best = np.arange(len(poses)), np.maximum(poses.scores, self.settings.min_score) + LYING_MARGIN
        for tried, index in enumerate(twice):
            if lies_so[tried] and turned.scores[tried] > best[index]:
                chosen[index], best[index] = len(poses) + tried, turned.scores[tried]
        return Poses.join([poses, turned]).select(chosen)

    def _read(self, frame: Frame, regions: Regions, mirrored: bool) -> Poses:
        angles = np.nan_to_num(regions.rotated_boxes_or_nan[:, 0])
        turned = geometry.box_at(geometry.middles(regions.boxes), regions.rotated_boxes_or_nan[:, 1:])
        boxes = np.where(angles[:, None] != 0, turned, regions.boxes)
        poses = read_boxes(self._reader, frame, boxes, self.settings.flip_test, mirrored=mirrored, angles=angles)
        return Poses(poses.joints, poses.scores.clip(0) ** READER_WEIGHT * regions.scores ** (1 - READER_WEIGHT))


def read_boxes(
    reader: CropReader,
    frame: Frame,
    boxes: Array,
    flip_test: bool,
    skeleton: Skeleton = COCO,
    mirrored: bool = False,
    angles: Array | None = None,
) -> Poses:
    """A pose for each box, in the frame's pixels. `angles` turn the boxes about their middles."""
    angles = np.zeros(len(boxes)) if angles is None else angles
    sizes = list(map(reader.size_for, boxes)) if isinstance(reader, MultiSizeReader) else [reader.size] * len(boxes)
    crops = list(map(Crop.around, boxes, sizes, angles.tolist()))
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
    agreement = keypoint_similarity(a.xy, b.xy, geometry.areas(boxes), skeleton.sigmas)[..., None]
    a_score, b_score = (poses.joints[..., 2:].clip(1e-6) for poses in (a, b))
    share = np.where(agreement > 0.3, a_score / (a_score + b_score), a_score >= b_score)
    return Poses(share * a.joints + (1 - share) * b.joints, (a.scores + b.scores) / 2)

"""What the pipeline finds. Coordinates are pixels of the input frame; see `geometry` for the convention."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array, Size
from hrpose_core.imaging import geometry


@dataclass(frozen=True)
class Poses:
    joints: Array = field(default_factory=lambda: np.zeros((0, len(COCO.joints), 3)))
    """[people, 17, 3] in COCO's order: x, y and a score from 0 to 1. A joint scored 0 is a best guess."""
    scores: Array = field(default_factory=lambda: np.zeros(0))
    """[people], from 0 to 1."""

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, which: Array | slice | list[int]) -> Poses:
        return Poses(self.joints[which], self.scores[which])

    @property
    def xy(self) -> Array:
        return self.joints[..., :2]

    @property
    def seen(self) -> Array:
        return self.joints[..., 2] > 0

    @property
    def any_seen(self) -> Array:
        return self.joints[..., 2].max(1) > 0

    @property
    def boxes(self) -> Array:
        """The box around each person's seen joints."""
        return geometry.bounds(self.xy, self.seen)

    def moved_to(self, xy: Array) -> Poses:
        """With their joints at `xy` [people, 17, 2], and scored as before."""
        return Poses(np.dstack((xy, self.joints[..., 2])), self.scores)

    def within(self, size: Size) -> Poses:
        """With each joint that is outside an image of `size` moved to its border, and not seen."""
        inside = self.xy.clip(0, np.subtract(size, 1))
        was_inside = (np.abs(inside - self.xy) <= 0.5).all(2)
        return Poses(np.dstack((inside, np.where(was_inside, self.joints[..., 2], 0))), self.scores)

    @staticmethod
    def join(parts: Sequence[Poses]) -> Poses:
        parts = parts or [Poses()]
        return Poses(np.concatenate([part.joints for part in parts]), np.concatenate([part.scores for part in parts]))


@dataclass(frozen=True)
class Regions:
    """The parts of a frame that are read in detail."""

    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    scores: Array = field(default_factory=lambda: np.zeros(0))
    sizes: Sequence[Size] = ()
    """The size at which to read each box, where the reader has no fixed one."""
    rotated_boxes: Array | None = None
    """[regions, 3]: the angle, width and height of a turned box inside each box; NaN or None if no tilt is known."""

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, which: Array) -> Regions:
        sizes = [self.sizes[index] for index in np.arange(len(self))[which]] if self.sizes else ()
        return Regions(
            self.boxes[which],
            self.scores[which],
            sizes,
            None if self.rotated_boxes is None else self.rotated_boxes[which],
        )

    def surest(self, count: int) -> tuple[Regions, Regions]:
        """Splits into the `count` regions with the highest scores and the rest, each in their present order."""
        chosen = np.zeros(len(self), bool)
        chosen[np.argsort(-self.scores, kind="stable")[:count]] = True
        return self.select(chosen), self.select(~chosen)

    @staticmethod
    def join(parts: Sequence[Regions]) -> Regions:
        parts = parts or [Regions()]
        boxes, scores = np.concatenate([part.boxes for part in parts]), np.concatenate([part.scores for part in parts])
        rotated_boxes = np.concatenate([part.rotated_boxes_or_nan for part in parts])
        return Regions(boxes, scores, [size for part in parts for size in part.sizes], rotated_boxes)

    @property
    def rotated_boxes_or_nan(self) -> Array:
        return np.full((len(self), 3), np.nan) if self.rotated_boxes is None else self.rotated_boxes

    @property
    def are_clusters(self) -> bool:
        """Whether each is read for everyone in it, and not for the one person that it frames."""
        return bool(self.sizes)

    def covers(self, people: Array) -> Array:
        """[regions, people]: whether reading a region would find the person in each of the boxes `people`."""
        if self.are_clusters:
            return geometry.intersections(self.boxes, people) > 0.7 * geometry.areas(people)
        fit = geometry.iou(self.boxes, people)
        return (fit > 0.45) & (fit == fit.max(1, keepdims=True, initial=0))

    @property
    def roi(self) -> tuple[int, int, int, int]:
        """(x, y, width, height) of the whole pixels around all regions; zeros when there is none."""
        if not len(self):
            return 0, 0, 0, 0
        box = geometry.hull(self.boxes).round(3)
        (x0, y0), (x1, y1) = np.floor(box[:2]), np.ceil(box[2:])
        return int(x0), int(y0), int(x1 - x0), int(y1 - y0)


MEASURED, ESTIMATED, ON_FLOOR = 1, 2, 3
"""Where a depth came from: a depth image, the person's size, or their feet on the floor."""


@dataclass(frozen=True)
class Poses3D:
    """People in metres, NaN where unknown."""

    xyz: Array
    """[people, 17, 3]"""
    velocities: Array
    """[people, 17, 3], in metres a second."""
    sources: Array
    """[people, 17]: 0 for no depth, MEASURED, ESTIMATED or ON_FLOOR."""
    bodies: Array
    """[people, 7]: the hips' midpoint, then a quaternion (x, y, z, w) with x out of the chest and z to the head."""
    body_velocities: Array
    """[people, 3]"""
    covariances: Array
    """[people, 3, 3], of the hips' midpoint."""
    yaws: Array
    """[people]: radians from the frame's forward axis to where the chest faces, anticlockwise as seen from above."""

    @classmethod
    def unknown(cls, people: int) -> Poses3D:
        def blank(*shape: int) -> Array:
            return np.full((people, *shape), np.nan)

        joints = len(COCO.joints)
        sources = np.zeros((people, joints), int)
        return cls(blank(joints, 3), blank(joints, 3), sources, blank(7), blank(3), blank(3, 3), blank())

    @property
    def placed(self) -> Array:
        """[people]: who has a position."""
        return np.isfinite(self.bodies[:, 0])

    def select(self, which: Array | list[int]) -> Poses3D:
        return Poses3D(*(values[which] for values in vars(self).values()))

    def put(self, which: Array | list[int], people: Poses3D) -> None:
        for name, values in vars(people).items():
            getattr(self, name)[which] = values

    @staticmethod
    def join(a: Poses3D, b: Poses3D) -> Poses3D:
        return Poses3D(*map(np.concatenate, zip(vars(a).values(), vars(b).values(), strict=True)))


@dataclass(frozen=True)
class People:
    """Poses with what a tracker knows of them."""

    poses: Poses = field(default_factory=Poses)
    track_ids: Array = field(default_factory=lambda: np.zeros(0, int))
    ages: Array = field(default_factory=lambda: np.zeros(0))
    """[people]: seconds since each was read."""

    def select(self, which: Array | slice) -> People:
        return People(self.poses.select(which), self.track_ids[which], self.ages[which])


@dataclass(frozen=True)
class Result:
    size: Size
    """The frame's width and height."""
    poses: Poses
    """The surest person first."""
    track_ids: Array
    """[people]: an id, from 1 up, that stays with a person from one frame to the next."""
    ages: Array
    """[people]: seconds since each was read; above 0 for those who are at rest, or wait their turn."""
    regions: Regions
    heatmap: Array
    """The glance's evidence of people, at low resolution; it covers the whole frame. In video, the last glance's."""
    milliseconds: dict[str, float]
    """Time spent by stage."""
    left_out: int = 0
    """How many people or regions were beyond `max_people`."""
    tracked: bool = True
    """False for a frame that stands alone, whose ids are only ranks."""
    hidden: People = field(default_factory=People)
    """Those who went out of sight a moment ago, where they are predicted to be."""
    rotate: int = 0
    """Degrees clockwise that would make the frame upright."""
    watched: Array | None = None
    """A mask of any size that covers the frame, with 0 where `watch` and `ignore` rule people out."""
    poses_3d: Poses3D | None = None
    """Set by a `Lifter`."""
    hidden_3d: Poses3D | None = None
    """The same for `hidden`, from where each was last seen and their velocity."""
    target_frame: str = ""
    """The tf frame of both; empty for the image's optical frame, with x right, y down and z forward."""

"""An estimator at work on one frame: its glances and reads, timed, with their poses made fit to publish."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from hrpose_core.anatomy.similarity import distinct
from hrpose_core.arrays import Array
from hrpose_core.estimators.protocols import Estimator, Glance, PartGlancer, SecondLooker
from hrpose_core.imaging.frame import Frame, HostFrame
from hrpose_core.results import People, Poses, Regions
from hrpose_core.settings import Settings


class Findings(NamedTuple):
    """What came of a frame, with or without tracking."""

    people: People
    regions: Regions
    heatmap: Array
    left_out: int
    hidden: People = People()


class Reading:
    """It keeps nothing but the time spent: what is found goes to the caller."""

    def __init__(self, estimator: Estimator, settings: Settings, host: HostFrame) -> None:
        self.estimator, self.settings, self.host = estimator, settings, host
        self.milliseconds = {"glance": 0.0, "read": 0.0}
        self._started = time.perf_counter()

    @property
    def elapsed(self) -> float:
        """Milliseconds since the frame's work began."""
        return 1000 * (time.perf_counter() - self._started)

    def alone(self) -> Findings:
        """Everyone in the frame, ranked, without regard to any other frame."""
        glance, most = self.glance(), self.settings.max_people
        regions, unread = glance.regions.surest(most)
        poses = distinct(self.read_newcomers(regions) if glance.poses is None else glance.poses)
        shown = poses.select(slice(most))
        left_out = len(unread) + len(poses) - len(shown)
        people = People(shown, np.arange(len(shown)) + 1, np.zeros(len(shown)))
        return Findings(people, regions, glance.heatmap, left_out)

    def glance(self, part: int | None = None) -> Glance:
        with self._timing("glance"):
            if part is None:
                glance = self.estimator.glance(self._frame)
            else:
                glance = cast(PartGlancer, self.estimator).glance_part(self._frame, part)
        return glance if glance.poses is None else replace(glance, poses=self._checked(glance.poses))

    def read(self, regions: Regions) -> Poses:
        if not len(regions):
            return Poses()
        with self._timing("read"):
            poses = self.estimator.read(self._frame, regions)
        return self._checked(poses)

    def read_newcomers(self, regions: Regions) -> Poses:
        """Regions of nobody who is being followed, which may get a second look."""
        if not (len(regions) and self.settings.second_look and isinstance(self.estimator, SecondLooker)):
            return self.read(regions)
        with self._timing("read"):
            poses = self.estimator.look_again(self._frame, regions, self.estimator.read(self._frame, regions))
        return self._checked(poses)

    @cached_property
    def _frame(self) -> Frame:
        if self.estimator.device == "cpu":
            return self.host
        from hrpose_core.imaging.device_frame import DeviceFrame

        return DeviceFrame(self.host, self.estimator.device)

    @contextlib.contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        before = self.elapsed
        yield
        self.milliseconds[stage] += self.elapsed - before

    def _checked(self, poses: Poses) -> Poses:
        """What holds for any estimator: finite, inside the frame, scored from 0 to 1."""
        poses = poses.select(np.isfinite(poses.joints).all((1, 2)) & (poses.scores >= self.settings.min_score))
        scores = poses.joints[..., 2].clip(0, 1)
        joints = np.dstack((poses.xy, scores * (scores > self.settings.joint_threshold)))
        poses = Poses(joints, poses.scores.clip(0, 1)).within(self.host.size)
        return poses.select(poses.any_seen)

"""The work on one frame: an estimator's glance and reads, timed, with their poses made fit to publish."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import cached_property

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.estimators.protocols import Estimator, Follower, Glance, SecondLooker
from hrpose_core.frame import Frame, HostFrame
from hrpose_core.results import Poses, Regions, Result
from hrpose_core.settings import Settings
from hrpose_core.similarity import distinct


class Reading:
    def __init__(self, estimator: Estimator, settings: Settings, host: HostFrame) -> None:
        self._estimator, self.settings, self.host = estimator, settings, host
        self._follower = estimator if isinstance(estimator, Follower) and settings.regions == "multi" else None
        self.can_follow = self._follower is not None
        self.poses, self.regions = Poses(), Regions()
        self.heatmap: Array | None = None
        self._left_out = 0
        self._milliseconds = {"glance": 0.0, "read": 0.0}

    def glance(self) -> Glance:
        started = time.perf_counter()
        glance = self._estimator.glance(self._frame)
        self._milliseconds["glance"] += 1000 * (time.perf_counter() - started)
        self.heatmap = glance.heatmap
        if glance.poses is not None:
            self._keep(glance.regions, glance.poses)
        surest = np.sort(np.argsort(-glance.regions.scores, kind="stable")[: self.settings.max_people])
        self._left_out += len(glance.regions) - len(surest)
        return replace(glance, regions=glance.regions.select(surest))

    def follow(self, expected: Poses) -> Regions:
        return self._follower.follow(expected, self.host.size) if self._follower and len(expected) else Regions()

    def read(self, regions: Regions, unknown: Array | None = None) -> None:
        """`unknown` marks the regions of nobody who is being followed, which may get a second look."""
        if len(regions):
            started = time.perf_counter()
            poses = self._estimator.read(self._frame, regions)
            if unknown is not None and self.settings.second_look and isinstance(self._estimator, SecondLooker):
                checked = self._estimator.look_again(self._frame, regions.select(unknown), poses.select(unknown))
                poses = Poses.join([poses.select(~unknown), checked])
            self._milliseconds["read"] += 1000 * (time.perf_counter() - started)
            self._keep(regions, poses)

    def result(self) -> Result:
        poses = self.poses.select(slice(self.settings.max_people))
        return Result(
            size=self.host.size,
            poses=poses,
            track_ids=np.arange(len(poses)) + 1,
            ages=np.zeros(len(poses)),
            regions=self.regions,
            heatmap=np.zeros((1, 1)) if self.heatmap is None else self.heatmap,
            milliseconds=self._milliseconds,
            left_out=self._left_out + len(self.poses) - len(poses),
        )

    @cached_property
    def _frame(self) -> Frame:
        if self._estimator.device == "cpu":
            return self.host
        from hrpose_core.device_frame import DeviceFrame

        return DeviceFrame(self.host, self._estimator.device)

    def _keep(self, regions: Regions, poses: Poses) -> None:
        """What holds for any estimator: finite, inside the frame, scored from 0 to 1, one pose a person."""
        poses = poses.select(np.isfinite(poses.joints).all((1, 2)) & (poses.scores >= self.settings.min_score))
        inside = poses.xy.clip(0, np.subtract(self.host.size, 1))
        scores = poses.joints[..., 2].clip(0, 1)
        seen = (np.abs(inside - poses.xy) <= 0.5).all(2) & (scores > self.settings.joint_threshold)
        poses = Poses(np.dstack((inside, scores * seen)), poses.scores.clip(0, 1)).select(seen.any(1))
        self.poses, self.regions = distinct(Poses.join([self.poses, poses])), Regions.join([self.regions, regions])

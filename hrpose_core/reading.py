"""An estimator at work on one frame: its glances and reads, timed, with their poses made fit to publish."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple, cast

import numpy as np

from hrpose_core.anatomy.similarity import oks_nms
from hrpose_core.arrays import Array, Size
from hrpose_core.estimators.protocols import Adjustable, Estimator, Glance, PartGlancer, SecondLooker
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import Frame, HostFrame
from hrpose_core.imaging.quarter_turn import QuarterTurn
from hrpose_core.results import People, Poses, Regions
from hrpose_core.selection.zones import zones_of
from hrpose_core.settings import Settings


class Findings(NamedTuple):
    """What came of a frame, with or without tracking."""

    people: People
    regions: Regions
    heatmap: Array
    left_out: int
    hidden: People = People()

    def turned(self, turn: QuarterTurn) -> Findings:
        if not turn.degrees:
            return self
        people, hidden = (
            replace(p, poses=p.poses.moved_to(turn.points(p.poses.xy))) for p in (self.people, self.hidden)
        )
        regions = Regions(
            turn.boxes(self.regions.boxes), self.regions.scores, [turn.sides(s) for s in self.regions.sizes]
        )
        return Findings(people, regions, turn.image(self.heatmap), self.left_out, hidden)


class Reading:
    """Runs the estimator on one frame. It hands the estimator this frame's settings, and times its work."""

    def __init__(self, estimator: Estimator, settings: Settings, upright: HostFrame) -> None:
        """`upright` is the frame after `rotate`, and all results are in its pixels."""
        self.estimator, self.settings, self.upright = estimator, settings, upright
        self.milliseconds = {"glance": 0.0, "read": 0.0}
        self._started = time.perf_counter()
        self.zones = zones_of(settings.watch, settings.ignore, settings.rotate)
        self._window = self.zones.window(upright.size) if self.zones else geometry.whole(upright.size)
        self._glanced = upright if self._window_is_whole else upright.window(self._window)
        if isinstance(estimator, Adjustable):
            estimator.settings = _for_a_window(settings, upright.size, self._glanced.size)

    @property
    def elapsed(self) -> float:
        """Milliseconds since the frame's work began."""
        return 1000 * (time.perf_counter() - self._started)

    def without_tracking(self) -> Findings:
        """Everyone in the frame, ranked, without regard to any other frame."""
        glance, most = self.glance(), self.settings.max_people
        regions, unread = glance.regions.surest(most)
        poses = oks_nms(self.read_newcomers(regions) if glance.poses is None else glance.poses)
        shown = poses.select(slice(most))
        left_out = len(unread) + len(poses) - len(shown)
        people = People(shown, np.arange(len(shown)) + 1, np.zeros(len(shown)))
        return Findings(people, regions, glance.heatmap, left_out)

    @property
    def glance_parts(self) -> int:
        return self.estimator.glance_parts(self._glanced.size) if isinstance(self.estimator, PartGlancer) else 1

    def glance(self, part: int | None = None) -> Glance:
        with self._timing("glance"):
            frame = self._frame if self._window_is_whole else self._on_device(self._glanced)
            if part is None:
                glance = self.estimator.glance(frame)
            else:
                glance = cast(PartGlancer, self.estimator).glance_part(frame, part)
            if not self._window_is_whole:
                glance = _in_frame(glance, self._window, self.upright.size)
        # A cluster's region may hold people on both sides of a zone's edge, so it is always read.
        if self.zones and not glance.regions.are_clusters:
            admitted = self.zones.admit_boxes(glance.regions.boxes, self.upright.size)
            glance = replace(glance, regions=glance.regions.select(admitted))
        return glance if glance.poses is None else replace(glance, poses=self._filtered(glance.poses))

    def read(self, regions: Regions) -> Poses:
        if not len(regions):
            return Poses()
        with self._timing("read"):
            poses = self.estimator.read(self._frame, regions)
        return self._filtered(poses)

    def read_newcomers(self, regions: Regions) -> Poses:
        """Regions of nobody who is being tracked, which may get a second look."""
        if not (len(regions) and self.settings.second_look and isinstance(self.estimator, SecondLooker)):
            return self.read(regions)
        with self._timing("read"):
            poses = self.estimator.look_again(self._frame, regions, self.estimator.read(self._frame, regions))
        return self._filtered(poses)

    @cached_property
    def _window_is_whole(self) -> bool:
        return tuple(geometry.extents(self._window)) == self.upright.size

    @cached_property
    def _frame(self) -> Frame:
        return self._on_device(self.upright)

    def _on_device(self, pixels: HostFrame) -> Frame:
        if self.estimator.device == "cpu":
            return pixels
        from hrpose_core.imaging.device_frame import DeviceFrame

        return DeviceFrame(pixels, self.estimator.device)

    @contextlib.contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        before = self.elapsed
        yield
        self.milliseconds[stage] += self.elapsed - before

    def _filtered(self, poses: Poses) -> Poses:
        """Makes any estimator's poses finite, inside the frame and its zones, and scored from 0 to 1."""
        poses = poses.select(np.isfinite(poses.joints).all((1, 2)) & (poses.scores >= self.settings.min_score))
        scores = poses.joints[..., 2].clip(0, 1)
        joints = np.dstack((poses.xy, np.where(scores > self.settings.joint_threshold, scores, 0)))
        poses = Poses(joints, poses.scores.clip(0, 1)).within(self.upright.size)
        if self.zones:
            poses = poses.select(self.zones.admit_poses(poses, self.upright.size))
        return poses.select(poses.any_seen)


@lru_cache(64)
def _for_a_window(settings: Settings, frame: Size, window: Size) -> Settings:
    """Shrinks glance_size with the window, so that people appear as large as in a glance at the whole frame."""
    if window == frame or not settings.glance_size:
        return settings
    return replace(settings, glance_size=min(max(round(settings.glance_size * min(window) / min(frame)), 32), 2160))


def _in_frame(glance: Glance, window: Array, frame: Size) -> Glance:
    """From the pixels of the window to the frame's."""
    corner, (rows, columns) = window[:2], glance.heatmap.shape
    cell = geometry.extents(window) / (columns, rows)
    left, top, right, bottom = (np.r_[corner, frame - window[2:]] / np.tile(cell, 2)).round().astype(int).tolist()
    heatmap = np.pad(glance.heatmap, ((top, bottom), (left, right)))
    regions = replace(glance.regions, boxes=glance.regions.boxes + np.tile(corner, 2))
    return Glance(heatmap, regions, None if glance.poses is None else glance.poses.moved_to(glance.poses.xy + corner))

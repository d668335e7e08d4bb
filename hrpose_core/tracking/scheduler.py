"""Spends a frame's time: on the parts of the glance that are due, on newcomers, and on the people who are tracked."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hrpose_core.anatomy.similarity import body_boxes
from hrpose_core.arrays import Array
from hrpose_core.estimators.protocols import Follower
from hrpose_core.imaging import geometry
from hrpose_core.reading import Reading
from hrpose_core.results import Poses, Regions
from hrpose_core.tracking.planning import Budget
from hrpose_core.tracking.search import Part, Search, heat_on

MIN_HEAT = 0.1
"""The least heat on someone that counts as a sign of them."""


class Plan(NamedTuple):
    parts: list[Part]
    expected: Poses
    """Where every track should be now."""
    in_view: Array
    """[tracks]: who needs no region from the glance."""
    queue: Array
    """Tracks to read, the most urgent first."""

    @property
    def is_whole_glance(self) -> bool:
        return None in self.parts


class ReadResult(NamedTuple):
    poses: Poses
    regions: Regions
    tried: Array
    """[tracks]: whose expected box was read, whether or not anyone was found in it."""
    detected: Array
    """[tracks]: who had a box or some heat in the glance."""


class ReadScheduler:
    def __init__(self) -> None:
        self.search, self.budget = Search(), Budget()

    def detect_all(self, plan: Plan, reading: Reading) -> ReadResult:
        """For an estimator that cannot follow: whoever its glance does not find is gone."""
        glance, everyone = reading.glance(), np.ones(len(plan.expected), bool)
        regions, left_out = glance.regions.surest(reading.settings.max_people)
        self.search.note(None, glance, left_out)
        return ReadResult(
            reading.read_newcomers(regions) if glance.poses is None else glance.poses, regions, everyone, everyone
        )

    def __call__(self, plan: Plan, reading: Reading, follower: Follower, now: float) -> ReadResult:
        settings, boxes = reading.settings, body_boxes(plan.expected)
        found, detected, glance_poses = self._glance(plan, boxes, reading, now)
        reads = settings.reads_per_frame
        if settings.frame_budget:  # without one no clock decides anything, so a run can be repeated
            affordable = self.budget.affordable(settings.frame_budget, reading.elapsed)
            found, _ = found.surest(affordable - min(len(plan.queue), affordable // 2))
            reads = min(reads, affordable - len(found))
        else:  # newcomers take up to half of the frame's reads from the others, so that frames stay alike in cost
            reads -= min(len(found), reads // 2)
        covered = found.covers(boxes).any(0) & plan.in_view
        followed, tried = _follow(plan, plan.queue[~covered[plan.queue]][:reads], reading, follower)
        regions, started = Regions.join([followed, found]), reading.elapsed
        # A newcomer's next frame is read from their own pose, so a second look is worth it only at a fresh start.
        is_fresh_start = not plan.in_view.any() and not len(followed) and not settings.frame_budget
        poses = reading.read_newcomers(regions) if is_fresh_start else reading.read(regions)
        self.budget.note_reads(len(regions), reading.elapsed - started)
        if len(found) and not found.are_clusters:
            self.search.dismiss(found.select(~np.any(found.covers(body_boxes(poses)), axis=1)), now)
        return ReadResult(Poses.join([poses, glance_poses]), regions, tried | covered, detected)

    def _glance(self, plan: Plan, boxes: Array, reading: Reading, now: float) -> tuple[Regions, Array, Poses]:
        """The regions that may hold newcomers, the tracks that were detected, and any poses that need no reading."""
        found, poses, detected = list[Regions](), list[Poses](), np.zeros(len(boxes), bool)
        room = max(reading.settings.max_people - int(plan.in_view.sum()), 0)
        for part in plan.parts:
            glance = reading.glance(part)
            regions, left_out = glance.regions, Regions()
            covers = regions.covers(boxes)
            detected |= covers.any(0) | (heat_on(boxes, glance.heatmap, reading.upright.size) >= MIN_HEAT)
            if glance.poses is not None:
                regions = Regions()
                poses.append(glance.poses)
            elif not regions.are_clusters:  # a cluster is always read: it may hold a newcomer among known people
                unknown = ~covers[:, plan.in_view].any(1) & ~self.search.is_dismissed(regions, now)
                regions, left_out = regions.select(unknown).surest(room)
                room -= len(regions)
            self.search.note(part, glance, left_out)
            found.append(regions)
        return Regions.join(found), detected, Poses.join(poses)


def _follow(plan: Plan, due: Array, reading: Reading, follower: Follower) -> tuple[Regions, Array]:
    """The regions of the tracks that are due, and which tracks they are for."""
    tried = np.zeros(len(plan.expected), bool)
    tried[due] = True
    if not len(due):
        return Regions(), tried
    regions = follower.follow(plan.expected.select(due), reading.upright.size)
    if regions.are_clusters:  # a neighbour who is partly in a cluster's region would be read as a part
        touched = geometry.intersections(regions.boxes, plan.expected.boxes).any(0) & plan.in_view
        if (touched & ~tried).any():
            tried |= touched
            regions = follower.follow(plan.expected.select(tried), reading.upright.size)
    return regions, tried

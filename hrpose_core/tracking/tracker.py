"""One camera's frames in order. Each goes one way: plan, look, associate, filter, report."""

from __future__ import annotations

import numpy as np

from hrpose_core.anatomy.similarity import oks_nms
from hrpose_core.arrays import Array, Size
from hrpose_core.estimators.protocols import Follower
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.reading import Findings, Reading
from hrpose_core.results import People, Poses, Regions
from hrpose_core.settings import Settings
from hrpose_core.tracking import association, lifecycle, planning, stillness, tracks
from hrpose_core.tracking.camera_motion import CameraMotion
from hrpose_core.tracking.clock import Clock
from hrpose_core.tracking.scheduler import Plan, ReadResult, ReadScheduler
from hrpose_core.tracking.tracks import TRACK, State

VANISHED_SCORE_MARGIN = 0.2
"""If someone who scored this much above min_score vanishes, the whole glance runs in that same frame."""
NEARLY_AS_GOOD = 0.85
"""The share of a track's evidence that a reading out of turn needs to replace its pose."""
CLEAR_SHARE = 0.15
"""Someone is in the clear if no other person's box covers more of theirs than this."""


class Tracker:
    def __init__(self) -> None:
        self._ids = lifecycle.Ids()
        self.reset()

    def reset(self) -> None:
        """Forgets everyone. Ids that were given are not given again."""
        self._rows: Array = np.zeros(0, TRACK)
        self._clock, self._motion, self._scheduler = Clock(), CameraMotion(), ReadScheduler()

    def __call__(self, reading: Reading, stamp: float, dropping_frames: bool = False) -> Findings:
        """While `dropping_frames`, the glance does not grow to make up for those that were dropped."""
        settings, estimator = reading.settings, reading.estimator
        follower = estimator if isinstance(estimator, Follower) and settings.regions == "multi" else None
        is_continuous = self._advance(reading.upright, stamp, settings)
        now = self._clock.now

        plan = self._plan(reading, follower is not None and is_continuous, dropping_frames)
        look = self._scheduler(plan, reading, follower, now) if follower else self._scheduler.detect_all(plan, reading)
        observed, matches = self._associate(look, reading.upright)
        if follower and not plan.is_whole_glance and self._needs_whole_glance(look, matches, reading, dropping_frames):
            look = self._search_again(plan, look, matches, reading, follower)
            observed, matches = self._associate(look, reading.upright)
        self._update(observed, matches, look, reading)
        at_once = not is_continuous or self._clock.step > lifecycle.LONGEST_TENTATIVE
        self._rows = lifecycle.confirm(self._rows, now, settings, self._ids, at_once)
        findings = self._report(look.regions, reading.upright.size, settings)
        if settings.frame_budget:
            self._scheduler.budget.note_frame(settings.frame_budget, reading.elapsed)
        return findings

    def _advance(self, frame: HostFrame, stamp: float, settings: Settings) -> bool:
        """Brings time and the tracks up to this frame. Returns whether it carries on from the last."""
        is_later = self._clock.tick(stamp)
        motion = self._motion(frame, tracks.expected(self._rows[tracks.in_view(self._rows)], self._clock.now).boxes)
        if motion.affine is not None:
            tracks.move_with_camera(self._rows, motion.affine)
        is_continuous = is_later and not motion.is_cut and self._clock.step <= lifecycle.LONGEST_GAP
        self._rows = lifecycle.age(self._rows, self._clock, settings, is_continuous)
        return is_continuous

    def _plan(self, reading: Reading, can_follow: bool, dropping_frames: bool) -> Plan:
        rows, now, settings, search = self._rows, self._clock.now, reading.settings, self._scheduler.search
        expected, in_view = tracks.expected(rows, now), tracks.in_view(rows)
        if not can_follow:
            return Plan(search.whole(), expected, in_view, np.zeros(0, int))
        one_part_only = dropping_frames or settings.frame_budget > 0
        parts = search.due(reading.glance_parts, self._clock.step, settings.glance_period, one_part_only)
        return Plan(parts, expected, in_view, planning.queue(rows, reading.upright, now))

    def _associate(self, look: ReadResult, frame: HostFrame) -> tuple[Array, Array]:
        """The poses as rows of the table, and the track that each belongs to, or -1."""
        observed = tracks.observations(oks_nms(look.poses), frame, self._clock.now)
        unread = tracks.in_view(self._rows) & ~look.tried
        matches = association.match(association.costs(observed, self._rows, self._clock.now, unread))
        # The glance may box half of someone who is not due. That reading must not replace their own, better one.
        least_evidence = np.append(np.where(unread, NEARLY_AS_GOOD * _evidence(self._rows), 0), 0)
        kept = _evidence(observed) >= least_evidence[matches]
        return observed[kept], matches[kept]

    def _missed(self, look: ReadResult, matches: Array) -> Array:
        missed = look.tried & tracks.in_view(self._rows)
        missed[matches[matches >= 0]] = False
        return missed

    def _needs_whole_glance(self, look: ReadResult, matches: Array, reading: Reading, dropping_frames: bool) -> bool:
        """Whether someone clearly seen has vanished with nobody to hide behind, and there is time to look for them."""
        rows, settings = self._rows, reading.settings
        vanished = self._missed(look, matches) & (rows["score"] > settings.min_score + VANISHED_SCORE_MARGIN)
        if dropping_frames or settings.frame_budget or not vanished.any():
            return False
        in_view = tracks.in_view(rows)
        poses = tracks.expected(rows[in_view], self._clock.now)
        inside = (poses.within(reading.upright.size).seen == poses.seen).all(1)
        return bool((vanished[in_view] & inside & _in_the_clear(poses.boxes)).any())

    def _search_again(
        self, plan: Plan, look: ReadResult, matches: Array, reading: Reading, follower: Follower
    ) -> ReadResult:
        in_view = plan.in_view & ~self._missed(look, matches)
        plan = Plan(self._scheduler.search.whole(), plan.expected, in_view, np.zeros(0, int))
        again = self._scheduler(plan, reading, follower, self._clock.now)
        poses, regions = Poses.join([look.poses, again.poses]), Regions.join([look.regions, again.regions])
        return ReadResult(poses, regions, look.tried | again.tried, look.detected | again.detected)

    def _update(self, observed: Array, matches: Array, look: ReadResult, reading: Reading) -> None:
        rows, now, known = self._rows, self._clock.now, matches >= 0
        missed = self._missed(look, matches)
        rows["tried_at"][look.tried] = now
        rows["glanced_at"][look.detected] = now
        rows["state"][missed] = State.PREDICTED
        unread = tracks.in_view(rows)
        unread[matches[known]] = False
        everyone = Poses.join([tracks.expected(observed, now), tracks.expected(rows[unread], now)])
        if known.any():
            clear = _in_the_clear(everyone.boxes)[: len(observed)]
            old = rows[matches[known]]
            at_rest = stillness.changed_shares(old, reading.upright) < stillness.MOVED_SHARE
            rows[matches[known]] = tracks.updated(old, observed[known], clear[known], at_rest, reading.settings)
        rows = np.concatenate((rows, observed[lifecycle.may_start_tracks(~known, everyone)]))
        read = rows["read_at"] == now
        rows["probes"][read] = stillness.probe(rows[read], reading.upright)
        self._rows = lifecycle.suppress_duplicates(rows, now)

    def _report(self, regions: Regions, size: Size, settings: Settings) -> Findings:
        seen, search = self._people(State.SEEN, size), self._scheduler.search
        shown = seen.select(slice(settings.max_people))
        left_out = search.left_out + len(seen.poses) - len(shown.poses)
        return Findings(shown, regions, search.heatmap, left_out, self._people(State.PREDICTED, size))

    def _people(self, state: State, size: Size) -> People:
        """The surest first, without those who have left the picture."""
        rows = self._rows[self._rows["state"] == state]
        if not len(rows):
            return People()
        rows = rows[np.argsort(-rows["score"], kind="stable")]
        poses = tracks.shown(rows, self._clock.now).within(size)
        return People(poses, rows["id"], self._clock.now - rows["read_at"]).select(poses.any_seen)


def _evidence(rows: Array) -> Array:
    """The score alone is as high for a well-read half of someone as for the whole."""
    return rows["score"] * rows["joints"][..., 2].sum(1)


def _in_the_clear(boxes: Array) -> Array:
    shared = geometry.intersections(boxes, boxes)
    np.fill_diagonal(shared, 0)
    return shared.max(1, initial=0) <= CLEAR_SHARE * geometry.areas(boxes)

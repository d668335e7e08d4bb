"""One camera's frames in order: people are read where they are expected, and a glance now and then finds newcomers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.reading import Reading
from hrpose_core.results import Poses, Regions, Result
from hrpose_core.similarity import body_boxes, may_be_parts
from hrpose_core.video.looks import looks_of
from hrpose_core.video.pace import Pace
from hrpose_core.video.tracks import Tracks

TRACE = 0.1
"""The least heat that a glance must show on someone it gave no region, for them to be read all the same."""
SURE_MARGIN = 0.1


class Stream:
    def __init__(self) -> None:
        self._pace, self._tracks = Pace(), Tracks()
        self._heatmap: Array = np.zeros((1, 1))

    def __call__(self, reading: Reading, stamp: float) -> Result:
        pace, tracks, settings = self._pace, self._tracks, reading.settings
        pace.tick(stamp, reading.host)
        if not pace.continuous:
            tracks.rows["present"] = False
        tracks.forget(pace.now - settings.track_patience)
        due, waiting = self._turns(settings.reads_per_frame) if reading.can_follow else (np.zeros(0, int),) * 2
        expected = tracks.expected(pace.now)

        if not reading.can_follow or pace.glance_is_due(settings.glance_period):
            self._search(reading, expected.select(due), expected.select(waiting))
        else:
            reading.read(reading.follow(expected.select(due)))
        looks = looks_of(reading.poses, reading.host)
        matches = tracks.match(reading.poses, looks, pace.now)
        missed = expected.scores[due[~np.isin(due, matches)]]
        if reading.heatmap is None and (missed > settings.min_score + SURE_MARGIN).any():
            # They may have moved faster than their box, so look for them now and not at the next glance.
            self._search(reading, Poses(), Poses.join([reading.poses, expected.select(waiting)]))
            looks = looks_of(reading.poses, reading.host)
            matches = tracks.match(reading.poses, looks, pace.now)

        tracks.rows["present"] &= np.isin(np.arange(len(tracks.rows)), np.r_[matches, waiting])
        kept = matches >= 0
        if not kept.all():  # in video, a doubtful newcomer can wait until they are in the clear
            kept |= ~may_be_parts(reading.poses)
        tracks.update(matches[kept], reading.poses.select(kept), looks[kept], pace.now, settings)
        return self._result(reading)

    def _turns(self, budget: int) -> tuple[Array, Array]:
        """The rows to read now, and those that wait. Whoever has waited longest goes first."""
        present = np.flatnonzero(self._tracks.rows["present"])
        queue = present[self._tracks.rows["read_at"][present].argsort(kind="stable")]
        return queue[:budget], queue[budget:]

    def _search(self, reading: Reading, wanted: Poses, settled: Poses) -> None:
        """Glance; then read its regions but for those of the `settled`, and any of the `wanted` that it passed over."""
        glance = reading.glance()
        self._pace.note_glance()
        self._heatmap = glance.heatmap
        if glance.poses is not None:
            return
        holds = glance.regions.hold(body_boxes(Poses.join([wanted, settled])))
        holds_wanted, holds_settled = holds[:, : len(wanted)], holds[:, len(wanted) :]
        chosen = np.flatnonzero(holds_wanted.any(1) | ~holds_settled.any(1))
        passed_over = wanted.select(holds_wanted.sum(0) == 0)
        passed_over = passed_over.select(_heat_on(passed_over, glance.heatmap, reading.host.size) >= TRACE)
        followed = reading.follow(passed_over)
        unknown = np.r_[~holds_wanted[chosen].any(1), np.zeros(len(followed), bool)]
        reading.read(Regions.join([glance.regions.select(chosen), followed]), unknown)

    def _result(self, reading: Reading) -> Result:
        rows = self._tracks.rows[self._tracks.rows["present"]]
        rows = rows[np.argsort(-rows["score"], kind="stable")]
        shown = rows[: reading.settings.max_people]
        result = reading.result()
        return replace(
            result,
            poses=Poses(np.dstack((shown["filtered"], shown["joints"][..., 2])), shown["score"]),
            track_ids=shown["id"],
            ages=self._pace.now - shown["read_at"],
            heatmap=self._heatmap,
            left_out=result.left_out + len(rows) - len(shown),
        )


def _heat_on(poses: Poses, heatmap: Array, frame: Size) -> Array:
    """The highest heat in the middle of each person's box."""
    boxes, cells = body_boxes(poses), (heatmap.shape[1], heatmap.shape[0])
    middles = geometry.rescale(geometry.box_at(geometry.middles(boxes), geometry.extents(boxes) / 2), frame, cells)
    windows = geometry.clip(middles + (0, 0, 1, 1), cells).astype(int)
    return np.array([heatmap[y0:y1, x0:x1].max(initial=0) for x0, y0, x1, y1 in windows])

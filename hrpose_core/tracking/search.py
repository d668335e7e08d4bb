"""The search for newcomers: which parts of the glance are due, and what the last ones showed."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.estimators.protocols import Glance
from hrpose_core.imaging import geometry
from hrpose_core.results import Regions
from hrpose_core.selection.people import NMS_IOU, box_nms_indices

Part = int | None
"""None is the whole glance."""

DISMISSED_SECONDS = 0.6
"""A box that held nobody is not read again for this many seconds, unless it changes."""
SAME_IOU, MUCH_SURER = 0.6, 0.1
"""A box is the dismissed one if it overlaps it by this IoU, and its score has risen by less than this."""


class Search:
    def __init__(self) -> None:
        self._credit, self._next = 0.0, 0
        self._heatmaps: dict[Part, Array] = {}
        self._left_out: dict[Part, Regions] = {}
        self._dismissed, self._dismissed_at = Regions(), np.zeros(0)
        self._parts_since_whole = 0

    def due(self, parts: int, step: float, period: float, one_part_only: bool) -> list[Part]:
        """The parts to run in this frame. They take turns at an even pace, so that all run once a `period`."""
        # A round may exceed the period by half a frame, since a newcomer waits one frame less than a round.
        share_of_round = step / (period + step / 2) if step < period else 1
        self._credit = min(self._credit + parts * share_of_round, parts)
        count = min(int(self._credit + 1e-6), 1 if one_part_only else parts)
        if count >= max(parts - 1, 1):  # the whole glance is cheaper than nearly all of its parts
            return self.whole()
        self._credit = min(self._credit - count, 1)
        turns: list[Part] = [(self._next + turn) % parts for turn in range(count)]
        self._next = (self._next + count) % parts
        self._parts_since_whole += count
        if self._parts_since_whole >= parts:
            self._heatmaps.pop(None, None)
            self._left_out.pop(None, None)
        return turns

    def whole(self) -> list[Part]:
        self._credit, self._parts_since_whole = 0.0, 0
        return [None]

    def note(self, part: Part, glance: Glance, left_out: Regions) -> None:
        if part is None:
            self._heatmaps.clear()
            self._left_out.clear()
        self._heatmaps[part], self._left_out[part] = glance.heatmap, left_out

    @property
    def heatmap(self) -> Array:
        largest, *others = sorted(self._heatmaps.values(), key=np.size, reverse=True) or [np.zeros((1, 1))]
        for other in others:
            largest = np.maximum(largest, cv2.resize(other, largest.shape[::-1]))
        return largest

    @property
    def left_out(self) -> int:
        """The regions that were beyond max_people; one that two parts found counts once."""
        regions = Regions.join(list(self._left_out.values()))
        return len(box_nms_indices(regions, NMS_IOU)) if len(regions) else 0

    def dismiss(self, regions: Regions, now: float) -> None:
        recent = self._dismissed_at > now - DISMISSED_SECONDS
        self._dismissed = Regions.join([self._dismissed.select(recent), regions])
        self._dismissed_at = np.r_[self._dismissed_at[recent], np.full(len(regions), now)]

    def is_dismissed(self, regions: Regions, now: float) -> Array:
        same = geometry.iou(regions.boxes, self._dismissed.boxes) > SAME_IOU
        same &= regions.scores[:, None] < self._dismissed.scores + MUCH_SURER
        return np.any(same & (self._dismissed_at > now - DISMISSED_SECONDS), axis=1)


def heat_on(boxes: Array, heatmap: Array, frame: Size) -> Array:
    """The highest heat in the middle of each box."""
    cells = (heatmap.shape[1], heatmap.shape[0])
    middles = geometry.rescale(geometry.box_at(geometry.middles(boxes), geometry.extents(boxes) / 2), frame, cells)
    windows = geometry.clip(middles + (0, 0, 1, 1), cells).astype(int)
    return np.array([heatmap[y0:y1, x0:x1].max(initial=0) for x0, y0, x1, y1 in windows])

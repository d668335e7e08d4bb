"""How tracks start, get their ids, grow old and end."""

from __future__ import annotations

import itertools

import numpy as np

from hrpose_core.anatomy.similarity import body_boxes, may_be_parts, oks_nms_indices
from hrpose_core.arrays import Array
from hrpose_core.imaging import geometry
from hrpose_core.results import Poses
from hrpose_core.settings import Settings
from hrpose_core.tracking import association
from hrpose_core.tracking.clock import Clock
from hrpose_core.tracking.tracks import State, expected, in_view

LONGEST_GAP = 1.5
"""Seconds between two frames beyond which nobody is taken to be in view still."""
SECONDS_UNTIL_LOST = 1.0
"""How long someone hidden is still reported, as predicted."""
LONGEST_TENTATIVE = 0.28
"""Seconds for which a newcomer near someone hidden goes without an id, in case they prove to be that person."""
UNGLANCED_PERIODS, MIN_UNGLANCED_FRAMES = 4, 12
"""A pose of which glances have shown no sign for so long is dropped, so that a false one cannot keep itself alive."""
INSTANT_ID_SCORE_MARGIN = 0.3
"""A newcomer who scores this much above min_score gets an id at once."""
MAX_IOU = 0.4
"""Two poses that overlap more are seldom both right, so the doubtful one is not believed."""
CONFIRMING_READS, CONFIRMING_SECONDS = 3, 0.11
"""Any other newcomer must be found this often and for this long, so that a flicker takes no id."""
STRANGER_COST = 3.5
"""A newcomer whose association cost to every hidden track is above this need not wait for an id."""


class Ids:
    """Hands out track ids, from 1 up."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def take(self, count: int) -> list[int]:
        return list(itertools.islice(self._numbers, count))


def age(rows: Array, clock: Clock, settings: Settings, is_continuous: bool) -> Array:
    """The tracks that are left, in the states that time has brought them to."""
    unread = clock.now - rows["read_at"]
    longest_unglanced = max(UNGLANCED_PERIODS * settings.glance_period, MIN_UNGLANCED_FRAMES * clock.step)
    gone = (clock.now - rows["glanced_at"] > longest_unglanced) & in_view(rows)
    rows["state"][gone | ((rows["state"] == State.PREDICTED) & (unread > SECONDS_UNTIL_LOST))] = State.LOST
    kept = in_view(rows) | (unread <= settings.track_patience)
    if not is_continuous:
        kept &= unread <= max(settings.track_patience, LONGEST_GAP)
        rows["state"] = State.LOST
    return rows[kept & (in_view(rows) | (rows["id"] > 0))]


def may_start_tracks(unmatched: Array, everyone: Poses) -> Array:
    """Which observations may start a track: not a doubtful pose on a surer one. They come first in `everyone`."""
    if not unmatched.any():
        return unmatched
    return unmatched & ~(may_be_parts(everyone) | _overshadowed(everyone))[: len(unmatched)]


def _overshadowed(poses: Poses) -> Array:
    boxes = body_boxes(poses)
    return np.any((geometry.iou(boxes, boxes) > MAX_IOU) & (poses.scores[:, None] < poses.scores), axis=1)


def suppress_duplicates(rows: Array, now: float) -> Array:
    """When two tracks lie on one person, one of them is of somebody behind that person, and becomes predicted."""
    visible = np.flatnonzero(in_view(rows))
    if len(visible) > 1:
        visible = visible[np.lexsort((-rows["read_at"][visible], rows["id"][visible] == 0))]
        poses = expected(rows[visible], now)
        rows["state"][np.delete(visible, oks_nms_indices(poses))] = State.PREDICTED
    return rows[in_view(rows) | (rows["id"] > 0)]


def confirm(rows: Array, now: float, settings: Settings, ids: Ids, at_once: bool) -> Array:
    """Gives tentative tracks ids: that of someone hidden whom they prove to be, or else a new one."""
    tentative, hidden = np.flatnonzero(rows["state"] == State.TENTATIVE), np.flatnonzero(~in_view(rows))
    if not len(tentative):
        return rows
    costs = association.costs(rows[tentative], rows[hidden], now)
    matches = association.match(costs)
    returned, their_past = tentative[matches >= 0], hidden[matches[matches >= 0]]
    for name in ("id", "appearance", "reads"):
        rows[name][returned] = rows[name][their_past]

    candidates = rows[tentative]
    known_for = now - candidates["found_at"]
    is_lasting = (candidates["reads"] >= CONFIRMING_READS) & (known_for >= CONFIRMING_SECONDS)
    is_sure = is_lasting | (candidates["score"] >= settings.min_score + INSTANT_ID_SCORE_MARGIN)
    # Someone who steps out from behind another is hard to recognise at first.
    is_stranger = (costs > STRANGER_COST).all(1) | (known_for >= LONGEST_TENTATIVE)
    newcomers = tentative[(matches < 0) & (at_once | (is_sure & is_stranger))]
    rows["id"][newcomers] = ids.take(len(newcomers))
    rows["state"][np.r_[returned, newcomers]] = State.SEEN
    return np.delete(rows, their_past)

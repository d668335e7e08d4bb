"""Whom to read in this frame, and how many reads its time allows."""

from __future__ import annotations

import math

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.tracking import stillness
from hrpose_core.tracking.tracks import State, in_view, is_moving

LONGEST_REST = 0.2
"""Seconds after which even someone who has not moved is read again."""
YOUNG_READS = 3
"""A track is read in every frame until it has been read this often."""
RETRY_SECONDS, RETRY_PERIOD = 0.4, 0.09
"""For RETRY_SECONDS after someone goes out of sight, their expected place is read every RETRY_PERIOD."""
OVERRUN_SHARE = 0.025
"""The share of frames that may take longer than frame_budget."""
RESERVE_STEP = 0.08


def queue(rows: Array, frame: HostFrame, now: float) -> Array:
    """The rows that are due to be read, the most urgent first."""
    if not len(rows):
        return np.zeros(0, int)
    age = now - rows["read_at"]
    changed = stillness.changed_shares(rows, frame)
    is_new = (rows["reads"] < YOUNG_READS) | (rows["state"] == State.TENTATIVE)
    due = in_view(rows) & (is_new | (changed >= stillness.MOVED_SHARE) | is_moving(rows) | (age >= LONGEST_REST))
    untried = now - rows["tried_at"]
    due |= (rows["state"] == State.PREDICTED) & (age < RETRY_SECONDS) & (untried >= RETRY_PERIOD)
    urgency = untried * (np.where(is_new, 1.0, 0.5) + changed.clip(max=0.5))
    return np.flatnonzero(due)[np.argsort(-urgency[due], kind="stable")]


class Budget:
    """Learns how many regions fit into what is left of frame_budget."""

    def __init__(self) -> None:
        self._milliseconds_each = math.nan
        self._reserve = 0.3
        """The share of the budget kept for association and filtering, and for a machine's uneven speed."""

    def affordable(self, budget: float, elapsed: float) -> int:
        """How many regions can still be read in this frame. It is at least one, so that tracking never stalls."""
        if math.isnan(self._milliseconds_each):
            return 1
        return max(int((budget * (1 - self._reserve) - elapsed) / max(self._milliseconds_each, 1e-3)), 1)

    def note_reads(self, regions: int, milliseconds: float) -> None:
        if regions:
            each, usual = milliseconds / regions, self._milliseconds_each
            self._milliseconds_each = each if math.isnan(usual) else usual + 0.1 * (min(each, 3 * usual) - usual)

    def note_frame(self, budget: float, elapsed: float) -> None:
        """Adjusts the reserve so that OVERRUN_SHARE of the frames exceed the budget."""
        step = RESERVE_STEP * (1 - OVERRUN_SHARE if elapsed > budget else -OVERRUN_SHARE)
        self._reserve = min(max(self._reserve + step, 0.1), 0.8)

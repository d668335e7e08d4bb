"""Whom to read in this frame, and how many reads its time allows."""

from __future__ import annotations

import math

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.frame import HostFrame
from hrpose_core.tracking import stillness
from hrpose_core.tracking.tracks import State, in_view, is_moving

LONGEST_REST = 0.2
"""Seconds after which even someone who has not moved is read again."""
YOUNG_READS = 3
RETRY_SECONDS, RETRY_PERIOD = 0.4, 0.09
"""Someone who has just gone out of sight is looked for where they should be: for so long, and so often."""
USABLE_SHARE = 0.85
"""Of frame_budget. The rest is for association and filtering, and for a machine's uneven speed."""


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
    urgency = untried * (0.5 + changed.clip(max=0.5) + 0.5 * is_new)
    return np.flatnonzero(due)[np.argsort(-urgency[due], kind="stable")]


class Cost:
    """The milliseconds that reading one region has taken of late. It rises fast and falls slowly."""

    def __init__(self) -> None:
        self._each = math.nan

    def note(self, regions: int, milliseconds: float) -> None:
        if regions:
            each = milliseconds / regions
            weight = 0.3 if each > self._each else 0.1
            self._each = each if math.isnan(self._each) else self._each + weight * (each - self._each)

    def affordable(self, milliseconds: float) -> int:
        """Always one, so that the work never stands still."""
        return 1 if math.isnan(self._each) else max(int(milliseconds / max(self._each, 1e-3)), 1)

"""A stream's own time, which only ever grows, whatever the stamps do."""

from __future__ import annotations

import math

UNSTAMPED_SECONDS = 1 / 30
RESUMING_SECONDS = 1.0
"""A stamp within this time of the one before a bad stamp carries on from that one."""


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self.step = 0.0
        """Seconds since the frame before."""
        self._stamp = self._before_fault = math.nan

    def tick(self, stamp: float) -> bool:
        """Returns whether the stamp is later than the last."""
        step = stamp - self._stamp
        if 0 < stamp - self._before_fault < min(step, RESUMING_SECONDS):  # one bad stamp among good ones is no gap
            step = stamp - self._before_fault
        is_later = 0 < step < math.inf
        self.step = step if is_later else UNSTAMPED_SECONDS
        self.now += self.step
        self._stamp, self._before_fault = stamp, math.nan if is_later else self._stamp
        return is_later

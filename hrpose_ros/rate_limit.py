"""Thins a camera's frames to `max_rate`."""

from __future__ import annotations


class RateLimit:
    """Goes by a schedule and not by the gap since the last frame, which would halve a rate just under the camera's."""

    def __init__(self) -> None:
        self._due = -float("inf")

    def admits(self, now: float, max_rate: float) -> bool:
        if not max_rate:
            return True
        period = 1 / max_rate
        self._due = min(self._due, now + period)  # the rate may have been raised
        if now < self._due:
            return False
        self._due = max(self._due + period, now + period / 10)  # a pause earns no burst
        return True

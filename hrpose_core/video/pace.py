"""A stream's time, and when its frames need a glance."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.frame import HostFrame

UNSTAMPED_SECONDS = 1 / 30
_GRID = np.dstack(np.meshgrid((np.arange(32) + 0.5) / 32, (np.arange(18) + 0.5) / 18))
CHANGED_LEVELS = 40
SUDDEN_RATIO, SUDDEN_SHARE = 2.0, 0.04


class Pace:
    """`now` only ever grows, whatever the stamps do."""

    def __init__(self) -> None:
        self.now = 0.0
        self.continuous = False
        """Whether this frame carries on from the last: it has a later stamp, the same size, and is no cut."""
        self._stamp, self._glanced = np.inf, -np.inf
        self._size: Size = (0, 0)
        self._colours: Array = np.zeros((*_GRID.shape[:2], 3))
        self._usual_change = 0.0

    def tick(self, stamp: float, frame: HostFrame) -> None:
        later = stamp > self._stamp
        self.now += stamp - self._stamp if later else UNSTAMPED_SECONDS
        cut = self._is_cut(frame)
        self.continuous = later and frame.size == self._size and not cut
        self._stamp, self._size = stamp, frame.size

    def glance_is_due(self, period: float) -> bool:
        return not self.continuous or self.now - self._glanced >= period

    def note_glance(self) -> None:
        self._glanced = self.now

    def _is_cut(self, frame: HostFrame) -> bool:
        """Much more of the picture has changed than of late: a moving camera changes it all the time."""
        colours = frame.colours(_GRID * frame.size).astype(np.int16)
        change = float((np.abs(colours - self._colours).max(2) > CHANGED_LEVELS).mean()) if any(self._size) else 0.0
        sudden = change > SUDDEN_RATIO * self._usual_change + SUDDEN_SHARE
        self._colours, self._usual_change = colours, self._usual_change + 0.3 * (change - self._usual_change)
        return sudden

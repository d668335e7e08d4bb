"""Gives an image the depth image that is nearest by stamp, however long its poses take."""

from __future__ import annotations

import threading
from collections import deque
from typing import Any

from hrpose_core.wire.topics import seconds_of

MAX_IMAGES, MAX_BYTES = 90, 128 << 20
"""The limit on stored depth images, which wait for colour images that arrive later."""


class DepthPairing:
    """`offer` may be called from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[Any] = deque(maxlen=MAX_IMAGES)
        self._stamp = 0.0
        self.nearest: Any = None
        """The depth image that is nearest in time to the expected image; None until one has arrived."""

    def offer(self, depth: Any) -> None:
        with self._lock:
            self._waiting.append(depth)
            while len(self._waiting) > max(MAX_BYTES // max(len(depth.data), 1), 2):
                self._waiting.popleft()
            if self.nearest is None or self._distance(depth) <= self._distance(self.nearest):
                self.nearest = depth

    def expect(self, stamp: float) -> None:
        with self._lock:
            if stamp == self._stamp:
                return
            self._stamp = stamp
            self.nearest = min(reversed(self._waiting), key=self._distance, default=None)
            while self._waiting and seconds_of(self._waiting[0].header) < seconds_of(self.nearest.header):
                self._waiting.popleft()

    def _distance(self, depth: Any) -> float:
        return abs(seconds_of(depth.header) - self._stamp)

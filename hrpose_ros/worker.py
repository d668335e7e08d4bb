"""A thread that does only the newest work of each camera, so that lag cannot build."""

from __future__ import annotations

import threading
from collections.abc import Callable

Work = Callable[[], None]


class NewestOnly:
    """Cameras take turns: newer work replaces a camera's older, and keeps its place in the queue."""

    def __init__(self, name: str) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[str, Work] = {}
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    def offer(self, camera: str, work: Work) -> bool:
        """Returns whether `work` replaced some that was never begun."""
        with self._changed:
            replaced, self._waiting[camera] = camera in self._waiting, work
            self._changed.notify()
        return replaced

    def close(self) -> None:
        """Drops what waits, and returns when the work in hand is done."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        while work := self._take():
            work()

    def _take(self) -> Work | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting)
            return None if self._closed else self._waiting.pop(next(iter(self._waiting)))

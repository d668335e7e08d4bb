"""A thread that always takes the newest item, so that lag cannot build."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class NewestOnly(Generic[T]):
    def __init__(self, work: Callable[[T], None]) -> None:
        self._work, self._changed = work, threading.Condition()
        self._waiting: T | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="hrpose worker", daemon=True)
        self._thread.start()

    def offer(self, item: T) -> bool:
        """Returns whether `item` replaced one that was never worked on."""
        with self._changed:
            replaced, self._waiting = self._waiting is not None, item
            self._changed.notify()
        return replaced

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        while (item := self._take()) is not None:
            self._work(item)

    def _take(self) -> T | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting is not None)
            item, self._waiting = self._waiting, None
            return None if self._closed else item

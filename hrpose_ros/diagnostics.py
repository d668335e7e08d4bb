"""What the node reports on /diagnostics. The executor and the worker both write here."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import fmean

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

NO_IMAGES = "no images"
SILENCE_SECONDS = 3.0
BAD_FRAME_MEMORY_SECONDS = 5.0


class Health:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals = Counter(received=0, processed=0, dropped=0, bad=0)
        self._reported_totals = self._totals.copy()
        self._measures: dict[str, list[float]] = defaultdict(list)
        self._reported_at = self._received_at = time.monotonic()
        self._error, self._error_at = "", -BAD_FRAME_MEMORY_SECONDS

    def received(self, dropped_another: bool) -> None:
        with self._lock:
            self._totals.update(received=1, dropped=dropped_another)
            self._received_at = time.monotonic()

    def processed(self, measures: dict[str, float]) -> None:
        with self._lock:
            self._totals["processed"] += 1
            for name, value in measures.items():
                self._measures[name].append(value)

    def failed(self, error: str) -> None:
        with self._lock:
            self._totals["bad"] += 1
            self._error, self._error_at = error, time.monotonic()

    def report(self, name: str, facts: dict[str, str], why_silent: Callable[[], str]) -> DiagnosticStatus:
        """Totals since the start; rates and means since the last report."""
        with self._lock:
            now, totals, measures = time.monotonic(), self._totals.copy(), self._measures
            recent, seconds = totals - self._reported_totals, now - self._reported_at
            self._reported_at, self._reported_totals, self._measures = now, totals, defaultdict(list)
        level, message = DiagnosticStatus.OK, "running"
        if now - self._error_at < BAD_FRAME_MEMORY_SECONDS:
            level, message = DiagnosticStatus.WARN, f"bad frame: {self._error}"
        elif now - self._received_at > SILENCE_SECONDS:
            level, message = DiagnosticStatus.WARN, f"{NO_IMAGES}: {why_silent()}"
        values = {
            **facts,
            "input_hz": f"{recent['received'] / seconds:.1f}",
            "output_hz": f"{recent['processed'] / seconds:.1f}",
            **{f"frames_{kind}": str(count) for kind, count in totals.items()},
            **{measure: f"{fmean(samples):.1f}" for measure, samples in measures.items()},
            "last_error": self._error,
        }
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        return DiagnosticStatus(name=name, hardware_id=facts["topic"], level=level, message=message, values=pairs)

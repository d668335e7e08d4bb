"""What the node reports of one camera, on /diagnostics and in the log. Any thread may write here."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from itertools import pairwise
from statistics import fmean, median
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from hrpose_core.wire.topics import CAMERA_INFO

SILENCE_SECONDS = 3.0
MEMORY_SECONDS = 3.0
"""How long a complaint stays in the status."""
LOG_SECONDS = 30.0
"""Between two log lines on one kind of trouble."""
LOSS_WINDOW, ARRIVING_SHARE = 30, 0.7
LATE_MILLISECONDS = 250
OTHER_CLOCK_MILLISECONDS = 10_000
"""A stamp that is older than this, or in the future, is of another clock than the node's."""
MIN_FRAMES = 5
_FRAMES = ("received", "skipped", "processed", "dropped", "bad", "misstamped")


class Health:
    def __init__(self, logger: Any, camera: str) -> None:
        self._logger, self._log_prefix = logger, f"{camera}: " if camera else ""
        self._lock = threading.Lock()
        self._totals, self._reported, self._compared = Counter[str](), Counter[str](), Counter[str]()
        self._measures: dict[str, list[float]] = defaultdict(list)
        self._complaints: dict[str, tuple[str, float]] = {}
        self._logged: dict[str, float] = defaultdict(lambda: -math.inf)
        self._error, self._stamp = "", -math.inf
        self._stamps: deque[float] = deque(maxlen=LOSS_WINDOW)
        self.restart()

    def restart(self) -> None:
        self._started = self._reported_at = self._received_at = time.monotonic()

    @property
    def is_settled(self) -> bool:
        """Whether images have been coming for long enough that the other topics should have too."""
        return self._received_at - self._started > SILENCE_SECONDS

    def total(self, kind: str) -> int:
        return self._totals[kind]

    def count(self, kind: str) -> None:
        with self._lock:
            self._totals[kind] += 1

    def received(self, stamp: float, dropped_another: bool = False, skipped: bool = False) -> None:
        self._received_at = time.monotonic()
        if not self._totals["received"]:
            self._started = self._received_at
        self._stamps.append(stamp)
        self.count("received")
        if dropped_another:
            self.count("dropped")
        if skipped:
            self.count("skipped")

    def processed(self, measures: dict[str, float], stamp: float) -> None:
        self.count("processed")
        with self._lock:
            for name, value in measures.items():
                self._measures[name].append(value)
        if stamp <= self._stamp:
            self.count("misstamped")
        if stamp == self._stamp:  # one that goes back is only a bag that starts again
            self.complain("stamps", "images have zero or repeated stamps, so joints are not filtered")
        self._stamp = stamp

    def failed(self, kind: str, cause: str, details: str = "") -> None:
        self.count("bad")
        self._error = cause
        self.complain(kind, cause, details)

    def complain(self, kind: str, cause: str, details: str = "") -> None:
        now = time.monotonic()
        with self._lock:
            self._complaints[kind] = cause, now
        if now - self._logged[kind] > LOG_SECONDS:
            self._logged[kind] = now
            self._logger.warning(f"{self._log_prefix}{kind}: {details or cause}")

    def images_are_lost(self) -> bool:
        """Drivers send a small camera_info with every image, and DDS loses only the large ones.

        It loses them at random, which tells that from a camera_info that is simply sent at a higher rate.
        """
        with self._lock:
            recent = self._totals - self._compared
            if recent[CAMERA_INFO] < LOSS_WINDOW:
                return False
            self._compared = self._totals.copy()
        gaps = sorted(gap for before, after in pairwise(self._stamps.copy()) if (gap := after - before) > 0)
        is_uneven = bool(gaps) and gaps[len(gaps) // 5] < ARRIVING_SHARE * fmean(gaps[: len(gaps) - 1 or None])
        return self.is_settled and is_uneven and recent["received"] < ARRIVING_SHARE * recent[CAMERA_INFO]

    def _judge_pace(self, recent: Counter[str], measures: dict[str, list[float]]) -> None:
        """The first frames prepare the engines, so they may be slow."""
        if not recent["processed"] or recent["processed"] == self._totals["processed"]:
            return
        age, latency = (median(measures.get(name) or [0]) for name in ("result_age_ms", "latency_ms"))
        if 0 < age < OTHER_CLOCK_MILLISECONDS:
            latency = max(latency, age)
        if latency > LATE_MILLISECONDS:
            self.complain("late", f"results are {latency:.0f} ms old: set frame_budget, or take a faster preset")
        wanted = recent["received"] - recent["skipped"]
        if wanted >= MIN_FRAMES and recent["dropped"] > wanted / 2:
            cause = f"{recent['dropped']} of {wanted} frames were dropped: set max_rate, or take a faster preset"
            self.complain("overload", cause)

    def report(self, name: str, facts: dict[str, str], why_silent: Callable[[], str]) -> DiagnosticStatus:
        """Totals since the start; rates and means since the last report."""
        now = time.monotonic()
        if now - self._received_at > SILENCE_SECONDS:
            self.complain("no images", why_silent())
        with self._lock:
            if now - self._received_at <= SILENCE_SECONDS:
                self._complaints.pop("no images", None)
            totals, measures = self._totals.copy(), self._measures
            recent, seconds = totals - self._reported, now - self._reported_at
            self._reported_at, self._reported, self._measures = now, totals, defaultdict(list)
        self._judge_pace(recent, measures)
        with self._lock:
            troubles = {kind: cause for kind, (cause, at) in self._complaints.items() if now - at < MEMORY_SECONDS}
        level = DiagnosticStatus.WARN if troubles else DiagnosticStatus.OK
        values = {
            **facts,
            "input_hz": f"{recent['received'] / seconds:.1f}",
            "output_hz": f"{recent['processed'] / seconds:.1f}",
            **{f"frames_{kind}": str(totals[kind]) for kind in _FRAMES},
            **{measure: f"{fmean(samples):.1f}" for measure, samples in measures.items()},
            "last_error": self._error,
        }
        return DiagnosticStatus(
            name=name,
            hardware_id=facts["topic"],
            level=DiagnosticStatus.ERROR if "failure" in troubles else level,
            message=". ".join(f"{kind}: {cause}" for kind, cause in troubles.items()) or "running",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

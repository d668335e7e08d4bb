"""What a benchmark run yields, and on what machine."""

from __future__ import annotations

import platform
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil

from hrpose_core import __version__


@dataclass(frozen=True)
class Run:
    configuration: str
    mode: str
    engine: str
    settings: dict[str, Any]
    frames: int
    """The frames that were offered to the pipeline or the node."""
    dropped: int
    input_hz: float | None
    output_hz: float
    people: float
    cpu_percent: float
    """100 is one core."""
    memory_mb: float
    """The highest resident size."""
    stage_ms: dict[str, float]
    latencies_ms: list[float]
    why_no_3d: list[str] = field(default_factory=list)
    latency_ms: dict[str, float] = field(init=False)

    def __post_init__(self) -> None:
        spread = {f"p{p}": float(np.percentile(self.latencies_ms, p)) for p in (50, 95, 99) if self.latencies_ms}
        object.__setattr__(self, "latency_ms", spread | ({"mean": float(np.mean(self.latencies_ms))} if spread else {}))

    @property
    def drop_share(self) -> float:
        return self.dropped / max(self.frames, 1)


class Usage:
    """Measures one process's CPU time and memory from now on."""

    def __init__(self, pid: int | None = None) -> None:
        self._process, self._started = psutil.Process(pid), time.monotonic()
        self._cpu_at_start, self.memory_mb = self._cpu_seconds(), 0.0

    def sample(self) -> None:
        self.memory_mb = max(self.memory_mb, self._process.memory_info().rss / 1e6)

    @property
    def cpu_percent(self) -> float:
        return 100 * (self._cpu_seconds() - self._cpu_at_start) / (time.monotonic() - self._started)

    def _cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])


def hardware() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return {
        "processor": next(
            (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
        ),
        "usable cores": str(cv2.getNumberOfCPUs()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.1f} GiB",
        "system": platform.platform(),
        "python": platform.python_version(),
        "hrpose": __version__,
        "numpy": np.__version__,
        "opencv": cv2.__version__,
        **{package: version(package) for package in ("openvino", "torch")},
    }

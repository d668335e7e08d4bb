"""What the benchmarks share."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from hrpose_core.arrays import Pixels
from hrpose_core.sources.videos import Video

CLIP = Path(__file__).resolve().parents[1] / "demo" / "park.mp4"


def park() -> Pixels:
    """A frame of the clip, with two people."""
    return next(shot for shot in Video(CLIP) if shot.id == 45).load().stored()[0]


def milliseconds(work: Callable[..., object], *arguments: object, repeats: int = 15) -> float:
    """The mean, after one run to warm up."""
    spent = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work(*arguments)
        spent.append(1000 * (time.perf_counter() - started))
    return fmean(spent[1:])

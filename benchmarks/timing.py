"""What the benchmarks share."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from hrpose_core.arrays import Pixels, Size
from hrpose_core.sources.videos import Video

CLIP = Path(__file__).resolve().parents[1] / "demo" / "park.mp4"


def park() -> Pixels:
    """A frame of the clip, with two people."""
    return next(shot for shot in Video(CLIP) if shot.id == 45).load().stored()[0]


def crowd(people: int, size: Size) -> Pixels:
    """Copies of the walker, side by side."""
    image, columns = np.full((size[1], size[0], 3), 128, np.uint8), 20
    person = cv2.resize(park()[515:935, 1100:1330], (size[0] // columns, size[1] // 6), interpolation=cv2.INTER_AREA)
    height, width = person.shape[:2]
    for row, column in (divmod(number, columns) for number in range(people)):
        image[row * height : (row + 1) * height, column * width : (column + 1) * width] = person
    return image


def milliseconds(work: Callable[..., object], *arguments: object, repeats: int = 15) -> float:
    """The mean, after one run to warm up."""
    spent = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work(*arguments)
        spent.append(1000 * (time.perf_counter() - started))
    return fmean(spent[1:])

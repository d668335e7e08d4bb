"""Time and memory across frame sizes, crowds, encodings and outputs.

Usage: python benchmarks/width.py
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace

import cv2
import numpy as np

from hrpose_core import PosePipeline
from hrpose_core.arrays import Pixels, Size
from hrpose_core.depth.lens import Lens
from hrpose_core.imaging.drawing import draw_heatmap, draw_overlay
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.support.heap import keep_freed_memory
from hrpose_core.wire.cdr import header_at, serialise
from hrpose_core.wire.encodings import ENCODINGS, frame_from_message
from hrpose_core.wire.markers import markers_message
from hrpose_core.wire.result_topics import result_messages

from timing import crowd, milliseconds, park

PARK = park()
SIZES = {"VGA": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160), "8K": (7680, 4320)}


def still_and_video(image: Pixels) -> str:
    pipeline, stamps = PosePipeline("mppose"), iter(np.arange(100) / 30)
    still, video = milliseconds(pipeline, image, repeats=5), milliseconds(lambda: pipeline(image, next(stamps)))
    return f"{len(pipeline(image).poses)} found; still {still:.1f} ms, video at rest {video:.1f} ms"


def time_views(video: bool) -> str:
    """4K frames: upright, on their side, and with a quarter watched. Each quarter has two people."""
    upright = np.tile(cv2.resize(PARK, SIZES["1080p"]), (2, 2, 1))
    runs = {
        "upright": (PosePipeline(), upright),
        "rotate 90": (PosePipeline(rotate=90), np.rot90(upright).copy()),
        "a quarter watched": (PosePipeline(watch=["0.5,0.5 1,0.5 1,1 0.5,1"]), upright),
    }
    spent = defaultdict(list)
    for number, (name, (pipeline, image)) in itertools.product(range(60), runs.items()):
        spent[name].append(sum(pipeline(image, number / 30 if video else None).milliseconds.values()))
    return ", ".join(f"{name} {np.mean(times[10:]):.1f}" for name, times in spent.items())


def time_outputs(pipeline: PosePipeline, image: Pixels) -> str:
    result, header = pipeline(image), header_at(0, "camera")
    works: dict[str, Callable[[], object]] = {
        "results": lambda: list(result_messages(result, header)),
        "markers": lambda: serialise(markers_message(result, header, Lens.usual(result.size), 2.0)),
        "overlay": lambda: draw_overlay(HostFrame(image), result, 960),
        "heatmap": lambda: draw_heatmap(HostFrame(image), result, 960),
    }
    return ", ".join(f"{name} {milliseconds(work, repeats=3):.1f}" for name, work in works.items())


def time_encodings(size: Size) -> str:
    image, (width, height) = cv2.resize(PARK, size), size
    samples = {"jpeg": SimpleNamespace(format="jpeg", data=cv2.imencode(".jpg", image)[1])}
    for name, layout in ENCODINGS.items():
        step = width * layout.channels * layout.depth
        data = np.resize(image, math.ceil(step * height * layout.rows))
        samples[name] = SimpleNamespace(encoding=name, width=width, height=height, step=step, is_bigendian=0, data=data)
    return ", ".join(
        f"{name} {milliseconds(frame_from_message, sample, repeats=5):.1f}" for name, sample in samples.items()
    )


def main() -> None:
    keep_freed_memory()
    pipeline = PosePipeline("mppose")
    for name, size in SIZES.items():
        print(f"{name}: {still_and_video(cv2.resize(PARK, size))}")
    print(f"4K, single frames: {time_views(video=False)}; video at rest: {time_views(video=True)}")
    for people in (0, 1, 10, 100):
        image = crowd(people, SIZES["1080p"])
        print(f"1080p, {people} people: {still_and_video(image)}; {time_outputs(pipeline, image)}")
    for name in ("1080p", "4K"):
        print(f"decoding {name}: {time_encodings(SIZES[name])}")


if __name__ == "__main__":
    main()

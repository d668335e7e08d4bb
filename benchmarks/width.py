"""Time and memory across frame sizes, crowds, encodings and outputs.

Usage: python benchmarks/width.py
"""

from __future__ import annotations

import math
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

from timing import milliseconds, park

PARK = park()
SIZES = {"VGA": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160), "8K": (7680, 4320)}


def still_and_video(image: Pixels) -> str:
    pipeline, stamps = PosePipeline("mppose"), iter(np.arange(100) / 30)
    still, video = milliseconds(pipeline, image, repeats=5), milliseconds(lambda: pipeline(image, next(stamps)))
    return f"{len(pipeline(image).poses)} found; still {still:.1f} ms, video at rest {video:.1f} ms"


def crowd(people: int, size: Size) -> Pixels:
    image, columns = np.full((size[1], size[0], 3), 128, np.uint8), 20
    person = cv2.resize(PARK[515:935, 1100:1330], (size[0] // columns, size[1] // 6), interpolation=cv2.INTER_AREA)
    height, width = person.shape[:2]
    for row, column in (divmod(number, columns) for number in range(people)):
        image[row * height : (row + 1) * height, column * width : (column + 1) * width] = person
    return image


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
    for people in (0, 1, 10, 100):
        image = crowd(people, SIZES["1080p"])
        print(f"1080p, {people} people: {still_and_video(image)}; {time_outputs(pipeline, image)}")
    for name in ("1080p", "4K"):
        print(f"decoding {name}: {time_encodings(SIZES[name])}")


if __name__ == "__main__":
    main()

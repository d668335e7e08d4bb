"""Where a frame's time goes, and how much faster the default engine is than eager float32 torch.

Usage: python benchmarks/stages.py VIDEO_OR_FOLDER [--estimator ...]. Needs rclpy's messages, and sends none.
"""

from __future__ import annotations

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hrpose_core import PosePipeline, Result
from hrpose_core.depth.lens import Lens
from hrpose_core.engines.openvino_engine import CropEngine, GlanceEngine, RegionEngine
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.reading import Reading
from hrpose_core.settings import Settings
from hrpose_core.sources import open_source
from hrpose_core.wire import cdr
from hrpose_core.wire.markers import markers_message
from hrpose_core.wire.result_topics import result_messages
from hrpose_ros.cli.flags import add_flags, pipeline_settings

seconds: dict[str, float] = defaultdict(float)


def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        started = time.perf_counter()
        answer = function(*arguments)
        seconds[stage] += time.perf_counter() - started
        return answer

    return call


def serialise(result: Result) -> None:
    header = cdr.header_at(0, "camera")
    list(result_messages(result, header))
    cdr.serialise(markers_message(result, header, Lens.usual(result.size), 2.0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--frames", type=int, default=60)
    add_flags(parser, Settings, "settings")
    arguments = parser.parse_args()
    settings = pipeline_settings(arguments, None)
    pipeline, eager = PosePipeline(**asdict(settings)), PosePipeline(**asdict(replace(settings, engine="torch")))
    frames = [shot.load() for shot in itertools.islice(open_source(arguments.input), arguments.frames)]
    images = [frame.shrink(frame.size) for frame in frames]
    regions = [pipeline(image).regions for image in images]  # also warms up

    for image, same_regions in zip(images, regions, strict=True):
        reading = Reading(eager.estimator, eager.settings, HostFrame(image))
        if timed("eager torch", reading.glance)().poses is None:
            timed("eager torch", reading.read_newcomers)(same_regions)

    for owner, method, stage in (
        *((engine, "__call__", "networks") for engine in (CropEngine, GlanceEngine, RegionEngine)),
        (HostFrame, "shrink", "shrinking and cropping"),
        (HostFrame, "crop", "shrinking and cropping"),
    ):
        setattr(owner, method, timed(stage, getattr(owner, method)))
    for image in images:
        timed("messages", serialise)(timed("pipeline", pipeline)(image))

    eager_seconds, pipeline_seconds = seconds.pop("eager torch"), seconds.pop("pipeline")
    total = pipeline_seconds + seconds["messages"]
    seconds["decoding, selection and tracking"] = total - sum(seconds.values())
    print(pipeline.estimator.description)
    for stage, spent in seconds.items():
        print(f"{stage:34}{1000 * spent / len(images):7.1f} ms {spent / total:5.0%}")
    print(f"{'eager float32 torch, same regions':34}{1000 * eager_seconds / len(images):7.1f} ms", end=" ")
    print(
        f"({eager_seconds / pipeline_seconds:.1f} times the pipeline's {1000 * pipeline_seconds / len(images):.1f} ms)"
    )


if __name__ == "__main__":
    main()

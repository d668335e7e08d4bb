"""Every frame of a recording through the pipeline, as fast as it goes. Without frame_budget it is repeatable."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hrpose_core import PosePipeline
from hrpose_core.depth.lifter import Lifter
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.settings import Settings
from hrpose_core.sources import open_source
from hrpose_core.wire.topics import DEPTH, IMAGE
from hrpose_ros.bench.measures import Run, Usage
from hrpose_ros.bench.results_bag import writing_results
from hrpose_ros.cli.frames import GoodFrames


def run_offline(name: str, values: dict[str, Any], path: Path, topic: str, most: int | None, bag: Path | None) -> Run:
    source, pipeline = open_source(path, topic), PosePipeline(**asdict(Settings.pick(values)))
    topics = getattr(source, "topics", {})
    lifter = pipeline.lifters[""] = Lifter(DepthSettings.pick(values), topics.get(IMAGE, ""), topics.get(DEPTH, ""))
    frames, usage = GoodFrames(source, name), Usage()
    latencies, stages, people = list[float](), Counter[str](), 0
    with writing_results(bag) if bag else contextlib.nullcontext() as write:
        for shot, frame in itertools.islice(frames, most):
            if not latencies:  # the first frame of a size prepares the engines, which belongs to start-up
                pipeline(frame)
            for role, message in shot.companions:
                lifter.offer(role, message)
            result = pipeline(frame, shot.stamp, header=shot.header)
            latencies.append(sum(result.milliseconds.values()))
            stages.update(result.milliseconds)
            people += len(result.poses)
            usage.sample()
            if write:
                write(shot, result)
    return Run(
        configuration=name,
        mode="offline",
        engine=pipeline.estimator.description,
        settings=asdict(pipeline.settings) | values,
        frames=len(latencies) + frames.skipped,
        dropped=frames.skipped,
        input_hz=None,
        output_hz=1000 * len(latencies) / sum(latencies),
        people=people / len(latencies),
        cpu_percent=usage.cpu_percent,
        memory_mb=usage.memory_mb,
        stage_ms={stage: spent / len(latencies) for stage, spent in stages.items()},
        latencies_ms=latencies,
    )

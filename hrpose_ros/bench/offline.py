"""Every frame of a recording through the pipeline, as fast as it goes. Without frame_budget it is repeatable."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hrpose_core.sinks.bag_file import writing_bag
from hrpose_core.sources import open_source
from hrpose_core.sources.protocols import TopicChoice
from hrpose_ros.bench.measures import Run, Usage
from hrpose_ros.offline.answers import Answers
from hrpose_ros.settings import NodeSettings


def run_offline(
    name: str, values: dict[str, Any], path: Path, choice: TopicChoice, most: int | None, bag: Path | None
) -> Run:
    answers = Answers(open_source(path, choice), values, name)
    pipeline, frames, usage = answers.pipeline, answers.frames, Usage()
    latencies, stages, people = list[float](), Counter[str](), 0
    with writing_bag(bag, NodeSettings.pick(values).marker_distance) if bag else contextlib.nullcontext() as write:
        for answer in itertools.islice(answers, most):
            latencies.append(sum(answer.result.milliseconds.values()))
            stages.update(answer.result.milliseconds)
            people += len(answer.result.poses)
            usage.sample()
            if write:
                write(answer)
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
        why_no_3d=answers.why_no_3d,
    )

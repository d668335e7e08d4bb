"""Find poses in an image, a folder of images, a video or a bag, and write COCO keypoint results."""

from __future__ import annotations

import argparse
import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from hrpose_core import InputError, PosePipeline
from hrpose_core.arrays import Pixels
from hrpose_core.imaging.drawing import draw_overlay
from hrpose_core.settings import Settings
from hrpose_core.sinks.coco_results import to_records
from hrpose_core.sources import RECORDING_SUFFIXES, open_source
from hrpose_core.sources.images import write_image
from hrpose_core.sources.protocols import Shot, Source
from hrpose_core.sources.videos import writing_video
from hrpose_core.support.files import prepare_outputs, write_atomically
from hrpose_ros.cli.flags import CONFIG_HELP, add_flags, add_input, path, pipeline_settings
from hrpose_ros.cli.frames import GoodFrames


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--out", type=path, required=True, metavar="FILE.json")
    parser.add_argument(
        "--render", type=path, metavar="PATH", help="draw the poses: an image, a folder or a video, as the input is"
    )
    parser.add_argument("--config", help=CONFIG_HELP)
    add_flags(parser, Settings, "settings")


def execute(arguments: argparse.Namespace) -> None:
    settings = pipeline_settings(arguments, arguments.config)
    source = open_source(arguments.input, arguments.topic)
    if arguments.out.is_dir():
        raise InputError(f"--out must name a file, and {arguments.out} is a folder")
    if arguments.out.suffix.lower() in RECORDING_SUFFIXES:
        raise InputError(f"--out writes JSON, so it cannot be {arguments.out}; --render draws the poses")
    prepare_outputs(
        [arguments.input, arguments.config, settings.weights, settings.detector], [arguments.out, arguments.render]
    )
    pipeline = PosePipeline(**asdict(settings))
    frames, records, milliseconds, left_out = GoodFrames(source), [], list[float](), 0
    with _renderer(arguments.render, arguments.input, source) as render:
        for shot, frame in frames:
            if not milliseconds:  # the first frame prepares the engines, which belongs to start-up
                pipeline(frame)
            result = pipeline(frame, shot.stamp)
            milliseconds.append(sum(result.milliseconds.values()))
            left_out += result.left_out
            people = zip(
                to_records(shot.id, result.poses), result.track_ids.tolist(), result.ages.tolist(), strict=True
            )
            for record, track_id, age in people:
                extra = {"track_id": track_id, "age": round(age, 4)} if source.rate else {"file_name": shot.file_name}
                records.append(record | extra)
            if render:
                render(shot, draw_overlay(frame, result))
    write_atomically(arguments.out, json.dumps(records) + "\n")
    counts = f"{len(records)} poses in {len(milliseconds)} frames, {frames.skipped} skipped"
    print(f"{counts}; {pipeline.estimator.description}")
    if left_out:
        print(f"{left_out} more were beyond max_people, and are left out")
    print(f"ms {fmean(milliseconds):.1f}")


@contextlib.contextmanager
def _renderer(target: Path | None, origin: Path, source: Source) -> Iterator[Callable[[Shot, Pixels], None] | None]:
    if target is None:
        yield None
    elif source.rate:
        with writing_video(target, source.rate) as write:
            yield lambda _, image: write(image)
    elif origin.is_dir():
        yield lambda shot, image: write_image(target / shot.file_name, image)
    else:
        yield lambda _, image: write_image(target, image)

"""Find poses in an image, a folder of images, a video or a bag, and write them as COCO results, CSV or a bag."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from hrpose_core import InputError
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.imaging.drawing import draw_overlay
from hrpose_core.settings import Settings
from hrpose_core.sinks.bag_file import writing_mcap
from hrpose_core.sinks.csv_file import writing_csv
from hrpose_core.sinks.json_file import writing_json
from hrpose_core.sinks.protocols import Sink
from hrpose_core.sinks.videos import writing_video
from hrpose_core.sources import RECORDING_SUFFIXES
from hrpose_core.sources.images import write_image
from hrpose_core.sources.protocols import Source
from hrpose_core.support.files import prepare_outputs
from hrpose_ros.cli.flags import CONFIG_HELP, add_flags, add_input, node_values, open_input, path
from hrpose_ros.offline.answers import Answers
from hrpose_ros.settings import NodeSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--out", type=path, required=True, metavar="FILE", help=".json, .csv or .mcap")
    parser.add_argument(
        "--render", type=path, metavar="PATH", help="draw the poses: an image, a folder or a video, as the input is"
    )
    parser.add_argument("--config", help=CONFIG_HELP)
    add_flags(parser, Settings, "settings")
    add_flags(parser, DepthSettings, "3D, for a bag")


def execute(arguments: argparse.Namespace) -> None:
    values, out = node_values(arguments, arguments.config), arguments.out
    source = open_input(arguments)
    if out.is_dir():
        raise InputError(f"--out must name a file, and {out} is a folder")
    if out.suffix.lower() in RECORDING_SUFFIXES - {".mcap"}:
        raise InputError(f"--out writes .json, .csv or .mcap, so it cannot be {out}; --render draws the poses")
    inputs = [arguments.input, arguments.config, values.get("weights"), values.get("detector")]
    prepare_outputs(inputs, [out, arguments.render])
    poses, milliseconds, left_out = 0, list[float](), 0
    with _results_file(out, values) as write, _renderer(arguments.render, arguments.input, source) as render:
        answers = Answers(source, values)
        for answer in answers:
            write(answer)
            render(answer)
            poses, left_out = poses + len(answer.result.poses), left_out + answer.result.left_out
            milliseconds.append(sum(answer.result.milliseconds.values()))
    counts = f"{poses} poses in {len(milliseconds)} frames, {answers.frames.skipped} skipped"
    print(f"{counts}; {answers.pipeline.estimator.description}")
    if left_out:
        print(f"{left_out} more were beyond max_people, and are left out")
    for cause in answers.why_no_3d:
        print(f"no 3D: {cause}")
    print(f"ms {fmean(milliseconds):.1f}")


def _results_file(out: Path, values: dict[str, Any]) -> contextlib.AbstractContextManager[Sink]:
    if out.suffix.lower() == ".mcap":
        return writing_mcap(out, NodeSettings.pick(values).marker_distance)
    return writing_csv(out) if out.suffix.lower() == ".csv" else writing_json(out)


@contextlib.contextmanager
def _renderer(target: Path | None, origin: Path, source: Source) -> Iterator[Sink]:
    if target is None:
        yield lambda _: None
    elif source.rate:
        with writing_video(target, source.rate) as write:
            yield lambda answer: write(draw_overlay(answer.frame, answer.result), answer.shot.stamp)
    else:
        yield lambda answer: write_image(
            target / answer.shot.file_name if origin.is_dir() else target, draw_overlay(answer.frame, answer.result)
        )

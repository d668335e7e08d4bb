"""Find poses in an image, a folder of images, a video or a bag, and write COCO keypoint results."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from hrpose_core import FrameError, InputError, PosePipeline
from hrpose_core.arrays import Pixels
from hrpose_core.coco_results import to_records
from hrpose_core.drawing import draw_overlay
from hrpose_core.files import write_atomically
from hrpose_core.settings import Settings
from hrpose_core.sources import open_source
from hrpose_core.sources.images import write_image
from hrpose_core.sources.protocols import Shot, Source
from hrpose_core.sources.videos import VideoWriter
from hrpose_ros.cli.flags import CONFIG_HELP, add_flags, pipeline_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.json")
    parser.add_argument(
        "--render", type=Path, metavar="PATH", help="draw the poses: an image, a folder or a video, as the input is"
    )
    parser.add_argument("--topic", default="", help="the image topic, in a bag with several cameras")
    parser.add_argument("--config", help=CONFIG_HELP)
    add_flags(parser, Settings, "settings")


def execute(arguments: argparse.Namespace) -> None:
    settings = pipeline_settings(arguments, arguments.config)
    source = open_source(arguments.input, arguments.topic)
    _check_outputs(arguments.input, arguments.out, arguments.render)
    pipeline = PosePipeline(**asdict(settings))
    records, milliseconds, skipped = [], [], 0
    with _renderer(arguments.render, arguments.input, source) as render:
        for shot in tqdm(source, total=source.count or None, unit="frame", mininterval=0.5):
            try:
                frame = shot.load()
            except (FrameError, InputError, OSError) as error:
                tqdm.write(f"hrpose: skipping {shot.file_name or f'frame {shot.id}'}: {error}", sys.stderr)
                skipped += 1
                continue
            result = pipeline(frame)
            milliseconds.append(sum(result.milliseconds.values()))
            for record, track_id in zip(to_records(shot.id, result.poses), result.track_ids.tolist(), strict=True):
                records.append(record | ({"track_id": track_id} if source.rate else {"file_name": shot.file_name}))
            if render:
                render(shot, draw_overlay(frame, result))
    if not milliseconds:
        raise InputError(f"no frame of {arguments.input} could be read")
    write_atomically(arguments.out, json.dumps(records) + "\n")
    print(f"{len(records)} poses in {len(milliseconds)} frames, {skipped} skipped; {pipeline.estimator.description}")
    print(f"ms {fmean(milliseconds):.1f}")


def _check_outputs(source: Path, out: Path, render: Path | None) -> None:
    """Before the work, not after it."""
    paths = [path.resolve() for path in (source, out, render) if path]
    if len(set(paths)) < len(paths):
        raise InputError("the input, --out and --render must be different paths: one would overwrite another")
    if out.is_dir():
        raise InputError(f"--out must name a file, and {out} is a folder")
    out.parent.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def _renderer(path: Path | None, origin: Path, source: Source) -> Iterator[Callable[[Shot, Pixels], None] | None]:
    if path is None:
        yield None
    elif source.rate:
        with contextlib.closing(VideoWriter(path, source.rate)) as video:
            yield lambda _, image: video.write(image)
    elif origin.is_dir():
        yield lambda shot, image: write_image(path / shot.file_name, image)
    else:
        yield lambda _, image: write_image(path, image)

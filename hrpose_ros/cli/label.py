"""Make a model-labelled COCO set from the most varied frames of a bag, a video or a folder of images."""

from __future__ import annotations

import argparse
import itertools
import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from hrpose_core import InputError, PosePipeline, SettingsError
from hrpose_core.labels.model_labels import CATEGORY, annotate
from hrpose_core.labels.variety import most_varied, thumbnail
from hrpose_core.settings import Settings
from hrpose_core.sources.images import write_image
from hrpose_core.sources.protocols import Source
from hrpose_core.support.files import drafting, prepare_outputs
from hrpose_ros.cli.flags import CONFIG_HELP, add_flags, add_input, node_values, open_input, path
from hrpose_ros.offline.frames import GoodFrames

MAX_CANDIDATES = 5000
DOUBTFUL_SHARE = 0.7
"""People who score only this share of min_score are recorded as doubtful."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--out", type=path, required=True, metavar="FOLDER", help="new, for images/ and labels.json")
    parser.add_argument("--count", type=int, default=300, help="most frames to keep (default: %(default)s)")
    parser.add_argument("--config", help=f"{CONFIG_HELP}. Its preset gives way to accurate")
    add_flags(parser, Settings, "settings")


def execute(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.count <= MAX_CANDIDATES:
        raise SettingsError(f"--count must be from 1 to {MAX_CANDIDATES}")
    if arguments.out.exists() and (arguments.out.is_file() or any(arguments.out.iterdir())):
        raise InputError(f"{arguments.out} is not empty, and may hold corrected labels; choose another folder")
    preset = {"preset": getattr(arguments, "preset", "accurate")}
    settings = Settings.pick(node_values(arguments, arguments.config) | preset)
    source = open_input(arguments)
    prepare_outputs([arguments.input], [arguments.out])
    pipeline = PosePipeline(**asdict(replace(settings, min_score=DOUBTFUL_SHARE * settings.min_score)))
    chosen = _choose(source, arguments.count)
    images, records = list[dict[str, Any]](), list[dict[str, Any]]()
    with drafting(arguments.out) as folder:
        for shot, frame in GoodFrames(source, "labelling", lambda shot: shot.id in chosen):
            width, height = frame.size
            images.append({"id": len(images) + 1, "file_name": f"{shot.id:06}.jpg", "width": width, "height": height})
            write_image(folder / "images" / images[-1]["file_name"], frame.shrink(frame.size))
            records += annotate(pipeline(frame), len(images), settings.min_score)
        document = {
            "info": {
                "description": f"Model-labelled by hrpose, preset {settings.preset}: {pipeline.estimator.description}"
            },
            "licenses": [],
            "categories": [CATEGORY],
            "images": images,
            "annotations": [{"id": number} | record for number, record in enumerate(records, 1)],
        }
        (folder / "labels.json").write_text(json.dumps(document))
    doubtful = sum(record["iscrowd"] for record in records)
    print(f"{len(images)} frames with {len(records) - doubtful} people and {doubtful} doubtful ones")
    print(f"model-labelled by {pipeline.estimator.description}: {arguments.out / 'labels.json'}")


def _choose(source: Source, count: int) -> set[int]:
    stride, numbers = source.count // MAX_CANDIDATES + 1, itertools.count()
    frames = GoodFrames(source, "choosing", lambda _: next(numbers) % stride == 0)
    ids, thumbnails = zip(*((shot.id, thumbnail(frame)) for shot, frame in frames), strict=True)
    return {ids[index] for index in most_varied(np.array(thumbnails), count)}

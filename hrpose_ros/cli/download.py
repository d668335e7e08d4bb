"""Fetch Intel's Lightweight OpenPose weights (4.6 MB, Apache-2.0), check them and cache them."""

from __future__ import annotations

import argparse

from hrpose_core.weights.download import OPENPOSE_FILES, OPENPOSE_URL, download
from hrpose_core.weights.locations import cache_folder
from hrpose_ros.cli.flags import path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", choices=["openpose"])
    parser.add_argument("--url", default=OPENPOSE_URL, help="a mirror of the folder; the checksums still apply")
    parser.add_argument("--to", type=path, metavar="FOLDER", help="in place of the cache; name it in HRPOSE_MODELS")


def execute(arguments: argparse.Namespace) -> None:
    folder = arguments.to or cache_folder() / arguments.model
    download(arguments.url, OPENPOSE_FILES, folder)
    print(f"checked and stored in {folder}")

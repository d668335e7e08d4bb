"""Fetch a published model, check its SHA-256 and cache it."""

from __future__ import annotations

import argparse

from hrpose_core.weights.download import download
from hrpose_core.weights.locations import cache_folder
from hrpose_core.weights.published import PUBLISHED
from hrpose_ros.cli.flags import path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", choices=list(PUBLISHED), help="then give that name as estimator, weights or detector")
    parser.add_argument("--url", help="a mirror of the publisher's folder; the checksums still apply")
    parser.add_argument("--to", type=path, metavar="FOLDER", help="in place of the cache; name it in HRPOSE_MODELS")


def execute(arguments: argparse.Namespace) -> None:
    folder, model = arguments.to or cache_folder() / arguments.model, PUBLISHED[arguments.model]
    download(arguments.url or model.url, model.digests, folder)
    print(f"checked and stored in {folder}")

"""Measure accuracy and time on a labelled set: COCO keypoint AP, or PCKh on MPII's format."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

from hrpose_core import COCO, InputError, PosePipeline
from hrpose_core.engines import naming_gpu_faults, prepare_machine
from hrpose_core.estimators import build_reader
from hrpose_core.evaluation.canvas import CANVASES, Canvas
from hrpose_core.labels import Labels, read_labels
from hrpose_core.settings import Settings
from hrpose_core.support.files import prepare_outputs
from hrpose_ros.cli.flags import CONFIG_HELP, add_flags, path, pipeline_settings

if TYPE_CHECKING:
    from hrpose_core.evaluation.runs import Score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=path, help="a JSON file in COCO's keypoint format or MPII's")
    parser.add_argument("--images", type=path, metavar="FOLDER", help="default: `images` beside the labels")
    parser.add_argument("--out", type=path, required=True, metavar="FOLDER", help="for report.json, .md and .png")
    parser.add_argument("--config", nargs="+", action="extend", help=f"one row each: {CONFIG_HELP}")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--canvas", nargs="+", action="extend", choices=CANVASES, help="default: original")
    where.add_argument(
        "--boxes", action="store_true", help="read the labelled boxes, without the glance; MPII always does"
    )
    parser.add_argument(
        "--backgrounds", type=path, metavar="FOLDER", help="photos without people, for the scene canvases"
    )
    parser.add_argument("--head-boxes", type=path, metavar="FILE.mat", help="MPII's mpii_gt_val.mat, for PCKh")
    add_flags(parser, Settings, "settings")


def execute(arguments: argparse.Namespace) -> None:
    from hrpose_core.evaluation.report import markdown, write_report

    rows = {name: pipeline_settings(arguments, name) for name in arguments.config or ()}
    if not rows:
        settings = pipeline_settings(arguments, None)
        rows = {f"{settings.estimator} {settings.preset}": settings}
    labels = read_labels(arguments.labels, arguments.images)
    prepare_outputs([arguments.labels], [arguments.out / "report.json"])
    score = _on_boxes if arguments.boxes or labels.skeleton != COCO else _on_canvases
    scores = score(rows, labels, arguments)
    write_report(scores, arguments.out)
    print(markdown(scores), end="")


def _on_canvases(rows: dict[str, Settings], labels: Labels, arguments: argparse.Namespace) -> list[Score]:
    from hrpose_core.evaluation.runs import score_pipelines

    canvases = [Canvas(name, arguments.backgrounds) for name in arguments.canvas or ["original"]]
    scores = []
    for canvas in canvases:  # each stands for a camera, and a pipeline is fastest at the size of its first frame
        pipelines = {name: PosePipeline(**asdict(settings)) for name, settings in rows.items()}
        scores += score_pipelines(pipelines, labels, canvas)
    return scores


def _on_boxes(rows: dict[str, Settings], labels: Labels, arguments: argparse.Namespace) -> list[Score]:
    from hrpose_core.evaluation.pckh import read_head_sizes
    from hrpose_core.evaluation.runs import score_reader

    head_sizes = None
    if labels.skeleton != COCO:
        if arguments.canvas or not arguments.head_boxes:
            raise InputError("MPII is scored on its own boxes by head size: give --head-boxes, and no --canvas")
        head_sizes = read_head_sizes(arguments.head_boxes, labels)
    scores = []
    for name, given in rows.items():
        settings = prepare_machine(given)
        with naming_gpu_faults(settings):
            reader = build_reader(settings)
        scores.append(score_reader(name, reader, labels, settings.flip_test, head_sizes))
    return scores

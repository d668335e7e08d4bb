"""Train MPPose or the scout. After an interruption, the same command resumes exactly."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from hrpose_core import InputError
from hrpose_core.configurations import RECIPES, names_in, read_configuration
from hrpose_core.labels import read_labels
from hrpose_core.networks.architectures import ARCHITECTURES, Architecture, MPPoseArchitecture
from hrpose_core.schema import refuse_unknown
from hrpose_core.training.recipe import Recipe, Running
from hrpose_core.weights.locations import own_weights
from hrpose_ros.cli.flags import add_flags, given_flags

SCOUT_GLANCE = (960, 544)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", choices=list(ARCHITECTURES))
    parser.add_argument("labels", type=Path, nargs="?", help="a JSON file in COCO's keypoint format or MPII's")
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="default: `images` beside the labels")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="for the weights, the checkpoint and the curves")
    parser.add_argument("--validation", type=Path, metavar="LABELS", help="held-out labels, for validation AP")
    parser.add_argument("--validation-images", type=Path, metavar="FOLDER", help="default: as --images")
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--start", metavar="WEIGHTS", help="continue from this file, or from `bundled`")
    origin.add_argument("--trunk", type=Path, metavar="FILE", help="scout: begin from timm's mobilenetv4_conv_small")
    parser.add_argument(
        "--config",
        nargs="+",
        action="extend",
        default=[],
        help=f"YAML files of settings, or of {', '.join(names_in(RECIPES))}; later ones win, and flags over all",
    )
    parser.add_argument("--describe", action="store_true", help="print the network's parameters and work, and stop")
    add_flags(parser, Recipe, "recipe")
    add_flags(parser, MPPoseArchitecture, "mppose's architecture")
    add_flags(parser, Running, "running")


def execute(arguments: argparse.Namespace) -> None:
    kind, values = ARCHITECTURES[arguments.network], dict[str, Any]()
    for name in arguments.config:
        values |= read_configuration(name, RECIPES)
    values |= given_flags(arguments, Recipe, MPPoseArchitecture, Running)
    refuse_unknown(values, [*Recipe.names(), *kind.names(), *Running.names()])
    architecture, recipe, running = kind.pick(values), Recipe.pick(values), Running.pick(values)
    if arguments.describe:
        print(describe(architecture))
        return
    if not arguments.labels or not arguments.out:
        raise InputError("training needs labels and --out")
    if arguments.trunk and arguments.network != "scout":
        raise InputError("--trunk is for the scout only")
    from hrpose_core.training.trainer import Trainer

    start = (
        own_weights(arguments.network, "" if arguments.start == "bundled" else arguments.start)
        if arguments.start
        else None
    )
    labels = read_labels(arguments.labels, arguments.images)
    validation = arguments.validation and read_labels(
        arguments.validation, arguments.validation_images or arguments.images
    )
    trainer = Trainer(architecture, recipe, running, labels, arguments.out)
    trainer.run(validation, start, arguments.trunk)
    if "validation AP" in trainer.curves:
        print(f"validation AP {trainer.curves['validation AP'][-1][1]:.3f}")
    print(f"weights: {trainer.weights}")


def describe(architecture: Architecture) -> str:
    from hrpose_core.networks.cost import count_multiply_adds, count_parameters
    from hrpose_core.weights.storage import build_network

    network = build_network(architecture)
    size = (architecture.width, architecture.height) if isinstance(architecture, MPPoseArchitecture) else SCOUT_GLANCE
    work = count_multiply_adds(network, size)
    return (
        f"{count_parameters(network) / 1e6:.2f} M parameters, {work / 1e9:.3f} G multiply-adds at {size[1]} x {size[0]}"
    )

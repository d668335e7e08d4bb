"""Fine-tune or train MPPose or the scout. After an interruption, the same command resumes exactly."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hrpose_core import InputError
from hrpose_core.configuration.files import RECIPES, names_in, read_configuration
from hrpose_core.configuration.schema import refuse_unknown
from hrpose_core.labels import read_labels
from hrpose_core.networks.architectures import ARCHITECTURES, Architecture, MPPoseArchitecture
from hrpose_core.training.recipe import FINE_TUNING_SHARE, Recipe, Running
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import BUNDLED, own_weights
from hrpose_ros.cli.flags import add_flags, given_flags, path

SCOUT_GLANCE = (960, 544)
CROP_SIZES = ("height", "width", "least_height")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", choices=list(ARCHITECTURES))
    parser.add_argument("labels", type=path, nargs="?", help="a JSON file in COCO's keypoint format or MPII's")
    parser.add_argument("--images", type=path, metavar="FOLDER", help="default: `images` beside the labels")
    parser.add_argument("--out", type=path, metavar="FOLDER", help="for the weights, the checkpoint and the curves")
    parser.add_argument(
        "--validation", type=path, metavar="LABELS", help="default: a share of the labels, by --holdout"
    )
    parser.add_argument("--validation-images", type=path, metavar="FOLDER", help="default: as --images")
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument(
        "--start",
        metavar="WEIGHTS",
        help="weights by file or name, `scratch`, or `bundled` (the default where it fits)",
    )
    origin.add_argument("--trunk", type=path, metavar="FILE", help="begin from timm's mobilenetv4_conv_small")
    parser.add_argument(
        "--mean-with",
        nargs="+",
        action="extend",
        default=[],
        metavar="WEIGHTS",
        help="begin from the mean of the start and these, which it was trained from or beside",
    )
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
    values = _of_the_run_so_far(arguments) | values
    start = _start(arguments, kind, values)
    values = _implied_by_the_start(start, arguments.trunk, kind, values) | values
    architecture, recipe, running = kind.pick(values), Recipe.pick(values), Running.pick(values)
    if arguments.describe:
        print(describe(architecture))
        return
    if not arguments.labels or not arguments.out:
        raise InputError("training needs labels and --out")
    if arguments.trunk and isinstance(architecture, MPPoseArchitecture) and architecture.backbone != "mobilenet":
        raise InputError("--trunk needs backbone mobilenet")
    if arguments.mean_with and not start:
        raise InputError("--mean-with needs weights to start from; name them with --start")
    starts = [start, *(own_weights(arguments.network, name) for name in arguments.mean_with)] if start else []
    labels = read_labels(arguments.labels, arguments.images)
    validation = arguments.validation and read_labels(
        arguments.validation, arguments.validation_images or arguments.images
    )
    from hrpose_core.training import ranks
    from hrpose_core.training.trainer import VALIDATION, Trainer

    trainer = Trainer(architecture, recipe, running, labels, arguments.out, validation)
    trainer.run(starts, arguments.trunk)
    if ranks.rank() == 0:
        origin = " and ".join(map(str, starts)) or arguments.trunk or "scratch"
        print("resumed" if trainer.resumed else f"trained from {origin}")
        if VALIDATION in trainer.curves:
            print(_verdict(trainer.curves[VALIDATION], trainer.folder.last))
        setting = "weights" if arguments.network == "mppose" else "scout_weights"
        print("the line for the node's YAML:")
        print(f"{setting}: {json.dumps(str(trainer.folder.best.resolve()), ensure_ascii=False)}")


def _of_the_run_so_far(arguments: argparse.Namespace) -> dict[str, Any]:
    """A run keeps the settings that it began with, though defaults and bundled weights change between releases."""
    from hrpose_core.training.run_folder import read_checkpoint

    state = read_checkpoint(arguments.out) if arguments.out else None
    return state["identity"] if state else {}


def _start(arguments: argparse.Namespace, kind: type[Architecture], values: dict[str, Any]) -> Path | None:
    """By default the bundled weights that fit the architecture asked for, if any do."""
    if arguments.trunk or arguments.start == "scratch":
        return None
    if arguments.start not in (None, "bundled"):
        return own_weights(arguments.network, arguments.start)
    for start in (own_weights(arguments.network, name) for name in BUNDLED[arguments.network]):
        theirs = asdict(read_architecture(start, kind))
        if all(values.get(name, value) == value for name, value in theirs.items() if name not in CROP_SIZES):
            return start
    return own_weights(arguments.network, "") if arguments.start else None


def _implied_by_the_start(
    start: Path | None, trunk: Path | None, kind: type[Architecture], given: dict[str, Any]
) -> dict[str, Any]:
    if trunk:
        return {"backbone": "mobilenet"}
    if not start:
        return {"frozen_stem": False}
    implied = asdict(read_architecture(start, kind)) | {"rate": FINE_TUNING_SHARE * Recipe.rate}
    if "height" in given:
        implied["least_height"] = 0
    # A batch has one crop size, so batch norm would train with each size's statistics and read with their mean.
    return implied | {"frozen_norm": bool((implied | given).get("least_height"))}


def _verdict(curve: list[tuple[int, float]], last: Path) -> str:
    (samples, first), best = curve[0], max(score for _, score in curve[-1:] + curve[1:])
    if samples:
        return f"validation AP {max(best, first):.3f}"
    if best < first:
        return (
            f"validation AP {best:.3f} does not beat the start's {first:.3f}, so the start's weights are kept "
            f"and the trained ones are in {last}; try more varied photos, corrected labels or a lower rate"
        )
    return f"validation AP {best:.3f}, from {first:.3f} at the start"


def describe(architecture: Architecture) -> str:
    from hrpose_core.networks.cost import count_multiply_adds, count_parameters
    from hrpose_core.weights.storage import build_network

    network = build_network(architecture)
    size = (architecture.width, architecture.height) if isinstance(architecture, MPPoseArchitecture) else SCOUT_GLANCE
    work = count_multiply_adds(network, size)
    return (
        f"{count_parameters(network) / 1e6:.2f} M parameters, {work / 1e9:.3f} G multiply-adds at {size[1]} x {size[0]}"
    )

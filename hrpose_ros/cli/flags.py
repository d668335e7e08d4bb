"""Settings as command-line flags."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from hrpose_core.configuration.files import PIPELINES, names_in, read_configuration
from hrpose_core.configuration.schema import Checked, Setting, refuse_unknown, shown
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.errors import SettingsError
from hrpose_core.settings import Settings, split_by_camera
from hrpose_core.sources import open_source
from hrpose_core.sources.protocols import Source, TopicChoice
from hrpose_core.wire.topics import CAMERA_INFO, DEPTH, IMAGE, TF
from hrpose_ros.settings import ROS_OWN, NodeSettings

CONFIG_HELP = (
    f"a YAML file of settings, such as the node's, or one of {', '.join(names_in(PIPELINES))}; flags win over it"
)


def add_flags(parser: argparse.ArgumentParser, group: type[Checked], title: str) -> None:
    """A flag that is not given leaves no attribute, so that a preset or a file can fill it."""
    flags = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
    for item in group.describe():
        options: dict[str, Any] = {"type": str}
        if item.choices:
            options = {"type": str.lower, "choices": list(map(str, item.choices))}
        if isinstance(item.default, bool):
            options = {"action": argparse.BooleanOptionalAction}
        elif isinstance(item.default, tuple):
            options = options | {"nargs": "+"}
        flags.add_argument(f"--{item.name.replace('_', '-')}", help=_help(group, item), **options)


def _help(group: type[Checked], item: Setting) -> str:
    default = shown(item.default) or "empty"
    if group is Settings and item.name in Settings.preset_names():
        default = f"by estimator and preset; {shown(getattr(Settings.create({}), item.name))} with theirs"
    return f"{item.meaning} (default: {default})"


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=path)
    parser.add_argument("--topic", default="", help="the image topic, in a bag with several cameras")
    parser.add_argument("--depth-topic", default="", help="in a bag with several; `none` for no depth")
    parser.add_argument("--camera-info-topic", default="", help="in a bag where it is not beside the image topic")
    parser.add_argument("--camera", default="", help="whose settings to take, of a config with several: `front.rotate`")


def topic_choice(arguments: argparse.Namespace) -> TopicChoice:
    return TopicChoice(arguments.topic, arguments.depth_topic, arguments.camera_info_topic)


def open_input(arguments: argparse.Namespace) -> Source:
    """Prints which of a bag's topics it reads."""
    source = open_source(arguments.input, topic_choice(arguments))
    if source.topics:
        for role, topic in (dict.fromkeys((IMAGE, CAMERA_INFO, DEPTH, TF), "none") | source.topics).items():
            print(f"{role}: {topic}", flush=True)
    return source


def path(text: str) -> Path:
    """For `--flag=~/x`, which a shell leaves alone."""
    return Path(text).expanduser()


def given_flags(arguments: argparse.Namespace, *groups: type[Checked]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for group in groups for name in group.names() if name in arguments}


def node_values(arguments: argparse.Namespace, configuration: str | None) -> dict[str, Any]:
    """What a configuration and the flags give, checked, and without what they leave out."""
    values = read_configuration(configuration, PIPELINES) if configuration else {}
    values = {name: value for name, value in values.items() if name.split(".")[0] not in ROS_OWN}
    values, by_camera = split_by_camera(values)
    camera = getattr(arguments, "camera", None)  # None for a command that reads no camera's recording
    if by_camera and camera is not None and camera not in (*by_camera, *values.get("cameras", ())):
        raise SettingsError(f"{configuration} has settings for {', '.join(by_camera)}: name this camera with --camera")
    values |= by_camera.get(camera or "", {})
    groups = (Settings, DepthSettings, NodeSettings)
    refuse_unknown(values, [name for group in groups for name in group.names()])
    values |= given_flags(arguments, *groups)
    return {name: getattr(group.pick(values), name) for group in groups for name in group.names() if name in values}


def pipeline_settings(arguments: argparse.Namespace, configuration: str | None) -> Settings:
    return Settings.pick(node_values(arguments, configuration))

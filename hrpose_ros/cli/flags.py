"""Settings as command-line flags."""

from __future__ import annotations

import argparse
from typing import Any

from hrpose_core.configurations import PIPELINES, names_in, read_configuration
from hrpose_core.schema import Checked, refuse_unknown
from hrpose_core.settings import Settings
from hrpose_ros.settings import NodeSettings

CONFIG_HELP = (
    f"a YAML file of settings, such as the node's, or one of {', '.join(names_in(PIPELINES))}; flags win over it"
)


def add_flags(parser: argparse.ArgumentParser, group: type[Checked], title: str) -> None:
    """A flag that is not given leaves no attribute, so that a preset or a file can fill it."""
    flags = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
    for item in group.describe():
        options: dict[str, Any] = {"type": type(item.default), "choices": item.choices or None}
        if isinstance(item.default, bool):
            options = {"action": argparse.BooleanOptionalAction}
        elif isinstance(item.default, tuple):
            options = {"type": type(item.default[0]), "nargs": "+"}
        flags.add_argument(f"--{item.name.replace('_', '-')}", help=item.help, **options)


def given_flags(arguments: argparse.Namespace, *groups: type[Checked]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for group in groups for name in group.names() if name in arguments}


def pipeline_settings(arguments: argparse.Namespace, configuration: str | None) -> Settings:
    values = read_configuration(configuration, PIPELINES) if configuration else {}
    refuse_unknown(values, [*Settings.names(), *NodeSettings.names(), "use_sim_time"])
    return Settings.pick(values | given_flags(arguments, Settings))

"""Settings from YAML: a user's file, or one of the named configurations that ship with the package."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from hrpose_core.errors import SettingsError

PIPELINES = Path(__file__).parent / "configs" / "pipelines"
RECIPES = Path(__file__).parent / "configs" / "recipes"


def names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def read_configuration(name: str, folder: Path) -> dict[str, Any]:
    """`name` is a file, or a configuration in `folder`. The YAML is flat, or a ROS parameter file."""
    path = folder / f"{name}.yaml" if name in names_in(folder) else Path(name).expanduser()
    if not path.is_file():
        raise SettingsError(f"{name} is neither a file nor one of {', '.join(names_in(folder))}")
    try:
        document = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict):
        raise SettingsError(f"{path} must hold lines of the form `name: value`")
    return _own_parameters(document) if any(isinstance(value, dict) for value in document.values()) else document


def _own_parameters(section: dict[str, Any], node: str = "") -> dict[str, Any]:
    """What a ROS parameter file gives to a node named hrpose, in any namespace."""
    values: dict[str, Any] = {}
    for key, inner in section.items():
        if key == "ros__parameters" and node.rpartition("/")[2] in ("hrpose", "*", "**"):
            values |= inner or {}
        elif key != "ros__parameters" and isinstance(inner, dict):
            values |= _own_parameters(inner, str(key))
    return values

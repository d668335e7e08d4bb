"""Settings from YAML: a user's file, or one of the named configurations that ship with the package."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from hrpose_core.configuration.parameter_files import read_sections
from hrpose_core.errors import SettingsError

PIPELINES = Path(__file__).parents[1] / "configs" / "pipelines"
RECIPES = Path(__file__).parents[1] / "configs" / "recipes"


def names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def read_configuration(name: str, folder: Path) -> dict[str, Any]:
    """`name` is a file, or a configuration in `folder`. The YAML is flat, or a ROS parameter file."""
    path = folder / f"{name}.yaml" if name in names_in(folder) else Path(name).expanduser()
    if not path.is_file():
        raise SettingsError(f"{name} is neither a file nor one of {', '.join(names_in(folder))}")
    sections = read_sections(path)
    return node_parameters(path) if any(sections) else sections.get("", {})


def node_parameters(path: Path, node: str | None = None) -> dict[str, Any]:
    """What a ROS parameter file gives to the node of this full name; by default, to hrpose in any namespace."""
    sections = [values for pattern, values in read_sections(path).items() if _applies(pattern, node)]
    if not sections:
        raise SettingsError(
            f"{path} has no section for {node or 'hrpose'}: start it with `/**:`, and under that `ros__parameters:`"
        )
    return {name: value for values in sections for name, value in values.items()}


def _applies(pattern: str, node: str | None) -> bool:
    if node is None:
        return pattern.rpartition("/")[2] in ("hrpose", "*", "**")
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    return bool(re.fullmatch("".join(wildcards.get(w, f"/{re.escape(w)}") for w in pattern.split("/")[1:]), node))

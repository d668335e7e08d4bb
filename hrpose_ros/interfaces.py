"""Message classes by name. Some packages are optional, so none of those is imported until it is needed."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from hrpose_core.errors import SettingsError


@cache
def is_installed(message_type: str) -> bool:
    return find_spec(message_type.partition("/")[0]) is not None


def message_class(message_type: str) -> Any:
    """For a name like `sensor_msgs/msg/Image`."""
    package, _, name = message_type.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def install_advice(message_type: str) -> str:
    package = message_type.partition("/")[0]
    return (
        f"the ROS package {package}, which is not installed: `apt install ros-$ROS_DISTRO-{package.replace('_', '-')}`"
    )


def require(message_type: str, setting: str) -> None:
    if not is_installed(message_type):
        raise SettingsError(f"{setting} needs {install_advice(message_type)}")

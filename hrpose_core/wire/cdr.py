"""Serialised ROS 2 messages as objects, without ROS."""

from __future__ import annotations

from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from hrpose_core.errors import FrameError

# Bags from before Iron carry no definitions, and the messages that we read are the same in every release.
TYPES = get_typestore(Stores.ROS2_HUMBLE)


def header_at(nanoseconds: int, frame_id: str) -> Any:
    kinds: Any = TYPES.types
    return kinds["std_msgs/msg/Header"](kinds["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9)), frame_id)


def deserialise(serialised: bytes, message_type: str) -> Any:
    """The message's arrays are views of `serialised`: rosbags would copy `bytes`, but not a memoryview."""
    try:
        return TYPES.deserialize_cdr(memoryview(serialised), message_type)
    except SerdeError as error:
        raise FrameError(f"{len(serialised)} bytes are not a whole {message_type}") from error

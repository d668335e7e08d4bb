"""ROS 2 messages as objects and as serialised bytes, without ROS."""

from __future__ import annotations

import struct
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hrpose_core.errors import FrameError
from hrpose_core.wire.topics import FFMPEG_TYPE, FOXGLOVE_TYPE

# Bags from before Iron carry no definitions, and the messages that we use are the same in every release.
TYPES = get_typestore(Stores.ROS2_HUMBLE)
_VIDEO_FIELDS = {
    FFMPEG_TYPE: "std_msgs/Header header, int32 width, int32 height, string encoding, uint64 pts, uint8 flags, "
    "bool is_bigendian, uint8[] data",
    FOXGLOVE_TYPE: "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, string format",
}
for _name, _fields in _VIDEO_FIELDS.items():
    TYPES.register(get_types_from_msg(_fields.replace(", ", "\n"), _name))

_STAMP = struct.Struct("<iI")
_STAMP_OFFSET = 4  # a stamped message starts with its stamp, after CDR's own four bytes


def new_message(message_type: str, /, **fields: Any) -> Any:
    """Fields that are left out are empty or zero. Those defaults are shared, so change none in place."""
    kind: Any = TYPES.types[message_type]
    return kind(**_defaults(message_type) | fields)


@cache
def _defaults(message_type: str) -> dict[str, Any]:
    def default(node: Nodetype, details: Any) -> Any:
        if node == Nodetype.NAME:
            return new_message(details)
        if node == Nodetype.BASE:
            return "" if details[0] == "string" else 0
        (item_node, item), length = details
        return [] if item_node == Nodetype.NAME else np.zeros(length if node == Nodetype.ARRAY else 0, item[0])

    zeros = {name: default(*kind) for name, kind in TYPES.fielddefs[message_type][1]}
    return zeros | {"w": 1.0} if message_type == "geometry_msgs/msg/Quaternion" else zeros


def header_at(nanoseconds: int, frame_id: str) -> Any:
    sec, nanosec = divmod(nanoseconds, 10**9)
    stamp = new_message("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return new_message("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def serialise(message: Any) -> bytes:
    """rclpy publishes these bytes as they are."""
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def deserialise(serialised: bytes, message_type: str) -> Any:
    """The message's arrays are views of `serialised`: rosbags would copy `bytes`, but not a memoryview."""
    try:
        message: Any = TYPES.deserialize_cdr(memoryview(serialised), message_type)
    except (SerdeError, UnicodeDecodeError) as error:
        raise FrameError(f"{len(serialised)} bytes are not a whole {message_type}") from error
    if message_type == FOXGLOVE_TYPE:  # the same as a CompressedImage, but for its header's shape
        header = new_message("std_msgs/msg/Header", stamp=message.timestamp, frame_id=message.frame_id)
        return SimpleNamespace(header=header, format=message.format, data=message.data)
    return message


def restamped(serialised: bytes, nanoseconds: int) -> bytes:
    rest = memoryview(serialised)[_STAMP_OFFSET + _STAMP.size :]
    return b"".join((serialised[:_STAMP_OFFSET], _STAMP.pack(*divmod(nanoseconds, 10**9)), rest))

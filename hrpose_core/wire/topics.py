"""How ROS names a camera's topics and message types."""

from __future__ import annotations

import re
from typing import Any

RAW_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
FFMPEG_TYPE = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE_TYPE = "foxglove_msgs/msg/CompressedVideo"
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_TYPE = "tf2_msgs/msg/TFMessage"
IMAGE_TYPES = (RAW_TYPE, COMPRESSED_TYPE, FFMPEG_TYPE, FOXGLOVE_TYPE)

# What a message is to its camera. These are the node's names for the topics, too.
IMAGE, CAMERA_INFO, DEPTH, DEPTH_INFO = "image", "camera_info", "depth", "depth_info"
TF, TF_STATIC = "tf", "tf_static"

TRANSPORTS = {
    IMAGE: {"/compressed": COMPRESSED_TYPE, "/ffmpeg": FFMPEG_TYPE, "/foxglove": FOXGLOVE_TYPE},
    DEPTH: {"/compressedDepth": COMPRESSED_TYPE, "/compressed": COMPRESSED_TYPE},
}
"""image_transport's suffixes and their types, the preferred first."""


def raw_twin(topic: str) -> str:
    base, slash, last = topic.rpartition("/")
    return base if slash + last in TRANSPORTS[IMAGE] | TRANSPORTS[DEPTH] else topic


def transport_topic(topic: str, role: str, message_type: str) -> str:
    """Where image_transport publishes messages of this type."""
    return raw_twin(topic) + next((suffix for suffix, kind in TRANSPORTS[role].items() if kind == message_type), "")


def camera_info_beside(image_topic: str) -> str:
    namespace, slash, _ = raw_twin(image_topic).rpartition("/")
    return f"{namespace}{slash}camera_info"


def words_of(topic: str) -> list[str]:
    return re.findall("[a-z]+", topic.lower())


def is_rectified(topic: str, otherwise: bool = False) -> bool:
    """Judges by the topic's name; `otherwise` holds for a name that says neither `rect` nor `raw`."""
    words = words_of(topic)
    return any(word.startswith("rect") for word in words) or (otherwise and "raw" not in words)


def frame_of(header: Any) -> str:
    """ROS 1's frames may start with a slash, which tf ignores."""
    return header.frame_id.lstrip("/")


def nanoseconds_of(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def seconds_of(header: Any) -> float:
    return nanoseconds_of(header) / 1e9

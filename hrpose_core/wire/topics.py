"""How ROS names a camera's topics and message types."""

from __future__ import annotations

from typing import Any

RAW_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
INFO_TYPE = "sensor_msgs/msg/CameraInfo"

# What a message is to its camera. These are the node's names for the topics, too.
IMAGE, CAMERA_INFO, DEPTH, DEPTH_INFO = "image", "camera_info", "depth", "depth_info"
_TRANSPORTS = {IMAGE: "/compressed", DEPTH: "/compressedDepth"}


def raw_twin(topic: str) -> str:
    return topic.removesuffix(_TRANSPORTS[IMAGE]).removesuffix(_TRANSPORTS[DEPTH])


def compressed_twin(topic: str, role: str = IMAGE) -> str:
    return raw_twin(topic) + _TRANSPORTS[role]


def camera_info_beside(image_topic: str) -> str:
    namespace, slash, _ = raw_twin(image_topic).rpartition("/")
    return f"{namespace}{slash}camera_info"


def nanoseconds_of(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def seconds_of(header: Any) -> float:
    return nanoseconds_of(header) / 1e9

"""rclpy's own messages for headers and images, and the readers of the node's clouds."""

from __future__ import annotations

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from hrpose_core.arrays import Pixels
from hrpose_core.wire.clouds import read_keypoints, read_tracks

__all__ = ["read_keypoints", "read_tracks"]


def header_message(header: Any) -> Header:
    """From the header of a message that rosbags has read."""
    return Header(stamp=Time(sec=header.stamp.sec, nanosec=header.stamp.nanosec), frame_id=header.frame_id)


def image_message(bgr: Pixels, header: Header) -> Image:
    data = array.array("B")  # rclpy takes this as it is, but may check `bytes` one by one
    data.frombytes(np.ascontiguousarray(bgr).reshape(-1).data)
    height, width = bgr.shape[:2]
    return Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=data)

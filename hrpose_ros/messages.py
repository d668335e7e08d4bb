"""Results as standard messages, and back."""

from __future__ import annotations

import array
import struct
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import Header

from hrpose_core.arrays import Array, Pixels
from hrpose_core.results import Result
from hrpose_core.wire.clouds import cloud_layout, keypoint_table, read_keypoints, read_tracks, region_table, track_table

__all__ = ["read_keypoints", "read_tracks"]

_NO_TURN = (0.0, 0.0, 0.0, 1.0)
_LITTLE_ENDIAN_CDR = b"\0\1\0\0"


def header_message(header: Any) -> Header:
    """From the header of a message that rosbags has read."""
    return Header(stamp=Time(sec=header.stamp.sec, nanosec=header.stamp.nanosec), frame_id=header.frame_id)


def keypoints_message(result: Result, header: Header) -> PointCloud2:
    return _cloud(keypoint_table(result), header)


def tracks_message(result: Result, header: Header) -> PointCloud2:
    return _cloud(track_table(result), header)


def regions_message(result: Result, header: Header) -> PointCloud2:
    return _cloud(region_table(result), header)


def people_message(result: Result, header: Header) -> bytes:
    bodies = result.poses_3d.bodies if result.poses_3d else np.zeros((0, 7))
    return _pose_array(bodies[np.isfinite(bodies).all(1)], header)


def poses_message(result: Result, header: Header) -> bytes:
    joints = result.poses.joints.reshape(-1, 3)
    return _pose_array(np.hstack((joints, np.broadcast_to(_NO_TURN, (len(joints), 4)))), header)


def roi_message(result: Result, _header: Header) -> RegionOfInterest:
    x, y, width, height = result.regions.roi
    return RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)


def image_message(bgr: Pixels, header: Header) -> Image:
    height, width = bgr.shape[:2]
    return Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=_bytes(bgr))


def _cloud(table: Array, header: Header) -> PointCloud2:
    return PointCloud2(header=header, data=_bytes(table), **cloud_layout(table, PointField))


def _pose_array(rows: Array, header: Header) -> bytes:
    """A serialised PoseArray, which rclpy publishes as it is. As objects, a crowd's joints would take 25 ms."""
    name = header.frame_id.encode() + b"\0"
    start = struct.pack(
        f"<iII{len(name)}s{-len(name) % 4}xI", header.stamp.sec, header.stamp.nanosec, len(name), name, len(rows)
    )
    return b"".join((_LITTLE_ENDIAN_CDR, start, bytes(-len(start) % 8), rows.astype("<f8").tobytes()))


def _bytes(values: Array) -> array.array[int]:
    """rclpy takes an array.array as it is, but may check `bytes` one by one."""
    data = array.array("B")
    data.frombytes(values.reshape(-1).view(np.uint8).data)
    return data

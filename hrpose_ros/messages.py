"""Results as standard messages, and back."""

from __future__ import annotations

import array

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion
from sensor_msgs.msg import Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import Header

from hrpose_core.arrays import Array, Pixels
from hrpose_core.clouds import cloud_layout, keypoint_table, read_keypoints, region_table
from hrpose_core.results import Result

__all__ = ["read_keypoints"]


def keypoints_message(result: Result, header: Header) -> PointCloud2:
    return _cloud(keypoint_table(result), header)


def regions_message(result: Result, header: Header) -> PointCloud2:
    return _cloud(region_table(result), header)


def people_message(result: Result, header: Header) -> PoseArray:
    bodies = result.space.bodies[np.isfinite(result.space.bodies).all(1)].tolist() if result.space else []
    poses = [
        Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=i, y=j, z=k, w=w))
        for x, y, z, i, j, k, w in bodies
    ]
    return PoseArray(header=header, poses=poses)


def poses_message(result: Result, header: Header) -> PoseArray:
    poses = []
    for joint in result.poses.joints.reshape(-1, 3).tolist():  # numpy's floats would be sent as garbage
        pose = Pose()
        pose.position.x, pose.position.y, pose.position.z = joint
        poses.append(pose)
    return PoseArray(header=header, poses=poses)


def roi_message(result: Result, _header: Header) -> RegionOfInterest:
    x, y, width, height = result.regions.roi
    return RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)


def image_message(bgr: Pixels, header: Header) -> Image:
    height, width = bgr.shape[:2]
    return Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=_bytes(bgr))


def _cloud(table: Array, header: Header) -> PointCloud2:
    return PointCloud2(header=header, data=_bytes(table), **cloud_layout(table, PointField))


def _bytes(values: Array) -> array.array[int]:
    """rclpy takes an array.array as it is, but may check `bytes` one by one."""
    data = array.array("B")
    data.frombytes(values.reshape(-1).view(np.uint8).data)
    return data

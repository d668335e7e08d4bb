"""Results as standard messages, and back."""

from __future__ import annotations

import array

import numpy as np
from geometry_msgs.msg import Pose, PoseArray
from sensor_msgs.msg import Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import Header

from hrpose_core.arrays import Array, Pixels
from hrpose_core.results import Result

KEYPOINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz", "u", "v", "score", "person_score", "age")),
        ("track_id", "<u4"),
        ("depth_source", "u1"),
    ],
    align=True,
)
REGION = np.dtype([(name, "<f4") for name in ("x0", "y0", "x1", "y1", "score")])
_FIELD_TYPES = {"<f4": PointField.FLOAT32, "<u4": PointField.UINT32, "|u1": PointField.UINT8}


def read_keypoints(message: PointCloud2) -> Array:
    """A `~/keypoints` message as a structured array, [people, 17]: `read_keypoints(message)["u"]`."""
    formats = {code: name for name, code in _FIELD_TYPES.items()}
    layout = {
        "names": [field.name for field in message.fields],
        "formats": [formats[field.datatype] for field in message.fields],
        "offsets": [field.offset for field in message.fields],
        "itemsize": message.point_step,
    }
    return np.frombuffer(message.data, np.dtype(layout)).reshape(message.height, message.width)  # type: ignore[call-overload]


def keypoints_message(result: Result, header: Header) -> PointCloud2:
    poses = result.poses
    points = np.zeros(poses.joints.shape[:2], KEYPOINT)
    points[["x", "y", "z", "vx", "vy", "vz"]] = np.nan
    points["u"], points["v"], points["score"] = poses.joints.transpose(2, 0, 1)
    points["person_score"], points["track_id"] = poses.scores[:, None], result.track_ids[:, None]
    return _cloud(points, header, dense=False)


def regions_message(result: Result, header: Header) -> PointCloud2:
    rows = np.column_stack((result.regions.boxes, result.regions.scores)).astype("<f4", order="C")
    return _cloud(rows.view(REGION), header, dense=True)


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


def _cloud(points: Array, header: Header, dense: bool) -> PointCloud2:
    fields = [
        PointField(name=name, offset=offset, datatype=_FIELD_TYPES[dtype.str], count=1)
        for name, (dtype, offset) in points.dtype.fields.items()
    ]
    height, width = points.shape
    return PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=fields,
        point_step=points.itemsize,
        row_step=width * points.itemsize,
        data=_bytes(points),
        is_dense=dense,
    )


def _bytes(values: Array) -> array.array[int]:
    """rclpy takes an array.array as it is, but may check `bytes` one by one."""
    data = array.array("B")
    data.frombytes(values.reshape(-1).view(np.uint8).data)
    return data

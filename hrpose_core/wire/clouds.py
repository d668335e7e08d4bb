"""Results as the tables that PointCloud2 messages carry. Needs no ROS, so that a bag can be written without it."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from hrpose_core.anatomy.similarity import body_boxes
from hrpose_core.arrays import Array
from hrpose_core.imaging import geometry
from hrpose_core.imaging.quarter_turn import QuarterTurn
from hrpose_core.results import People, Poses, Poses3D, Result
from hrpose_core.tracking.tracks import State
from hrpose_core.wire.cdr import new_message

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
KEYPOINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz", "u", "v", "score", "person_score", "age")),
        ("track_id", "<u4"),
        ("depth_source", "u1"),
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("track_id", "<u4"),
        *((name, "<f4") for name in ("score", "age", "x0", "y0", "x1", "y1", "x", "y", "z", "vx", "vy", "vz", "yaw")),
        ("state", "u1"),
        ("depth_source", "u1"),
    ],
    align=True,
)
REGION = np.dtype([(name, "<f4") for name in ("x0", "y0", "x1", "y1", "score")])
_FIELD_TYPES = {"|u1": 2, "<u4": 6, "<f4": 7}  # sensor_msgs/PointField


def keypoint_table(result: Result) -> Array:
    """[people, 17]"""
    poses, poses_3d = result.poses, result.poses_3d
    points = np.zeros(poses.joints.shape[:2], KEYPOINT)
    points["u"], points["v"], points["score"] = poses.joints.transpose(2, 0, 1)
    points["person_score"], points["track_id"] = poses.scores[:, None], result.track_ids[:, None]
    points["age"] = result.ages[:, None]
    points[["x", "y", "z", "vx", "vy", "vz"]] = np.nan
    if poses_3d:
        points["x"], points["y"], points["z"] = poses_3d.xyz.transpose(2, 0, 1)
        points["vx"], points["vy"], points["vz"] = poses_3d.velocities.transpose(2, 0, 1)
        points["depth_source"] = poses_3d.sources
    return points


def everyone(result: Result) -> tuple[People, Poses3D, Array]:
    """The seen and the predicted, ordered by id, with their 3D and their states."""
    hidden, counts = result.hidden, (len(result.poses), len(result.hidden.poses))
    ids = np.concatenate((result.track_ids, hidden.track_ids))
    people = People(Poses.join([result.poses, hidden.poses]), ids, np.concatenate((result.ages, hidden.ages)))
    poses_3d = Poses3D.join(
        result.poses_3d or Poses3D.unknown(counts[0]), result.hidden_3d or Poses3D.unknown(counts[1])
    )
    order = ids.argsort()
    return people.select(order), poses_3d.select(order), np.repeat((State.SEEN, State.PREDICTED), counts)[order]


def track_table(result: Result) -> Array:
    """[people, 1]"""
    people, poses_3d, states = everyone(result)
    rows = np.zeros(len(states), TRACK)
    rows["track_id"], rows["score"], rows["age"] = people.track_ids, people.poses.scores, people.ages
    turn = QuarterTurn(result.rotate, result.size)  # a box extends further past the head than past the other joints
    boxes = turn.back.boxes(body_boxes(people.poses.moved_to(turn.points(people.poses.xy))))
    rows["x0"], rows["y0"], rows["x1"], rows["y1"] = geometry.clip(boxes, result.size).T
    rows["x"], rows["y"], rows["z"] = poses_3d.bodies[:, :3].T
    rows["vx"], rows["vy"], rows["vz"] = poses_3d.body_velocities.T
    rows["yaw"], rows["state"], rows["depth_source"] = poses_3d.yaws, states, poses_3d.sources.max(1)
    return rows[:, None]


def region_table(result: Result) -> Array:
    return np.column_stack((result.regions.boxes, result.regions.scores)).astype("<f4", order="C").view(REGION)


def cloud_message(table: Array, header: Any) -> Any:
    height, width = table.shape
    return new_message(
        CLOUD_TYPE,
        header=header,
        height=height,
        width=width,
        fields=_point_fields(table.dtype),
        point_step=table.itemsize,
        row_step=width * table.itemsize,
        data=table.reshape(-1).view(np.uint8),
    )


@cache
def _point_fields(layout: Any) -> list[Any]:
    return [
        new_message("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=_FIELD_TYPES[kind.str], count=1)
        for name, (kind, offset) in layout.fields.items()
    ]


def read_keypoints(message: Any) -> Array:
    """A `~/keypoints` message as a structured array, [people, 17]: `read_keypoints(message)["u"]`."""
    return _read_cloud(message)


def read_tracks(message: Any) -> Array:
    """A `~/tracks` message as a structured array, [people]: `read_tracks(message)["track_id"]`."""
    return _read_cloud(message).ravel()


def _read_cloud(message: Any) -> Array:
    formats = {code: name for name, code in _FIELD_TYPES.items()}
    layout: Any = {
        "names": [field.name for field in message.fields],
        "formats": [formats[field.datatype] for field in message.fields],
        "offsets": [field.offset for field in message.fields],
        "itemsize": message.point_step,
    }
    return np.frombuffer(message.data, np.dtype(layout)).reshape(message.height, message.width)

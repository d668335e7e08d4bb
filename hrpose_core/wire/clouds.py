"""Results as the tables that PointCloud2 messages carry. Needs no ROS, so that a bag can be written without it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hrpose_core.anatomy.similarity import body_boxes
from hrpose_core.arrays import Array, Size
from hrpose_core.depth.bodies import headings
from hrpose_core.imaging import geometry
from hrpose_core.results import People, Poses3D, Result
from hrpose_core.tracking.tracks import State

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
    poses, space = result.poses, result.poses_3d
    points = np.zeros(poses.joints.shape[:2], KEYPOINT)
    points["u"], points["v"], points["score"] = poses.joints.transpose(2, 0, 1)
    points["person_score"], points["track_id"] = poses.scores[:, None], result.track_ids[:, None]
    points["age"] = result.ages[:, None]
    points[["x", "y", "z", "vx", "vy", "vz"]] = np.nan
    if space:
        points["x"], points["y"], points["z"] = space.xyz.transpose(2, 0, 1)
        points["vx"], points["vy"], points["vz"] = space.velocities.transpose(2, 0, 1)
        points["depth_source"] = space.sources
    return points


def track_table(result: Result) -> Array:
    """A row a person, seen or predicted, ordered by id."""
    seen = People(result.poses, result.track_ids, result.ages)
    rows = np.concatenate(
        (
            _track_rows(seen, result.poses_3d, State.SEEN, result.size),
            _track_rows(result.hidden, result.hidden_3d, State.PREDICTED, result.size),
        ),
        dtype=TRACK,  # numpy would otherwise drop the padding
    )
    return rows[rows["track_id"].argsort(), None]


def _track_rows(people: People, space: Poses3D | None, state: State, size: Size) -> Array:
    rows = np.zeros(len(people.poses), TRACK)
    if not len(rows):
        return rows
    space = space or Poses3D.unknown(len(rows))
    rows["track_id"], rows["score"], rows["age"] = people.track_ids, people.poses.scores, people.ages
    rows["x0"], rows["y0"], rows["x1"], rows["y1"] = geometry.clip(body_boxes(people.poses), size).T
    rows["x"], rows["y"], rows["z"] = space.bodies[:, :3].T
    rows["vx"], rows["vy"], rows["vz"] = space.body_velocities.T
    rows["yaw"], rows["state"], rows["depth_source"] = headings(space.bodies), state, space.sources.max(1)
    return rows


def region_table(result: Result) -> Array:
    return np.column_stack((result.regions.boxes, result.regions.scores)).astype("<f4", order="C").view(REGION)


def cloud_layout(table: Array, point_field: Callable[..., Any]) -> dict[str, Any]:
    """All of a PointCloud2 but its header and data."""
    layout: Any = table.dtype.fields
    fields = [
        point_field(name=name, offset=offset, datatype=_FIELD_TYPES[dtype.str], count=1)
        for name, (dtype, offset) in layout.items()
    ]
    height, width = table.shape
    steps = {"point_step": table.itemsize, "row_step": width * table.itemsize}
    return {"height": height, "width": width, "fields": fields, "is_bigendian": False, "is_dense": False, **steps}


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

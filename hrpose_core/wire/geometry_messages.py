"""Results as PoseArrays and tf frames."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.results import Result
from hrpose_core.wire.cdr import header_at, new_message
from hrpose_core.wire.clouds import everyone
from hrpose_core.wire.topics import TF_TYPE, nanoseconds_of

_NO_TURN = (0.0, 0.0, 0.0, 1.0)
_LITTLE_ENDIAN_CDR = b"\0\1\0\0"


def header_3d(result: Result, header: Any) -> Any:
    """The image's stamp, in the frame of the result's 3D."""
    return header_at(nanoseconds_of(header), result.target_frame.lstrip("/") or header.frame_id)


def serialised_people(result: Result, header: Any) -> bytes:
    bodies = result.poses_3d.bodies[result.poses_3d.placed] if result.poses_3d else np.zeros((0, 7))
    return _pose_array(bodies, header_3d(result, header))


def serialised_poses(result: Result, header: Any) -> bytes:
    joints = result.poses.joints.reshape(-1, 3)
    return _pose_array(np.hstack((joints, np.broadcast_to(_NO_TURN, (len(joints), 4)))), header)


def body_frames(result: Result, header: Any, id_prefix: str = "") -> Any:
    """A TFMessage with REP-155's `body_<id>` for each person who has a position."""
    people, poses_3d, _ = everyone(result)
    header, transforms, placed = header_3d(result, header), [], poses_3d.placed
    for track_id, body in zip(people.track_ids[placed], poses_3d.bodies[placed].tolist(), strict=True):
        transform = new_message(
            "geometry_msgs/msg/Transform",
            translation=new_message("geometry_msgs/msg/Vector3", **dict(zip("xyz", body[:3], strict=True))),
            rotation=new_message("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", body[3:], strict=True))),
        )
        fields = {"header": header, "child_frame_id": f"body_{id_prefix}{track_id}", "transform": transform}
        transforms.append(new_message("geometry_msgs/msg/TransformStamped", **fields))
    return new_message(TF_TYPE, transforms=transforms)


def _pose_array(rows: Array, header: Any) -> bytes:
    """Written out directly: as objects, a crowd's joints would take 25 ms."""
    name = header.frame_id.encode() + b"\0"
    start = struct.pack(
        f"<iII{len(name)}s{-len(name) % 4}xI", header.stamp.sec, header.stamp.nanosec, len(name), name, len(rows)
    )
    return b"".join((_LITTLE_ENDIAN_CDR, start, bytes(-len(start) % 8), rows.astype("<f8").tobytes()))

"""The rows of `~/tracks` as vision_msgs detections. Import it only where that package is installed."""

from __future__ import annotations

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3D, Detection3DArray, ObjectHypothesisWithPose

from hrpose_core.depth import rigid
from hrpose_core.results import Result
from hrpose_core.wire.clouds import everyone, track_table
from hrpose_core.wire.geometry_messages import header_3d
from hrpose_ros.messages import header_message

FLESH_METRES = 0.1
"""How far a body extends past its joints."""
UNKNOWN_ANGLE_VARIANCE = 1.0
"""In square radians: the orientation is not filtered, and may be far off."""


def detections_2d(result: Result, header: Any) -> Detection2DArray:
    message = Detection2DArray(header=header_message(header))
    rows = track_table(result)[:, 0]
    for track_id, score, x0, y0, x1, y1 in rows[["track_id", "score", "x0", "y0", "x1", "y1"]].tolist():
        detection = Detection2D(header=message.header, id=str(track_id), results=[_person(score)])
        box = detection.bbox
        box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        box.size_x, box.size_y = x1 - x0, y1 - y0
        message.detections.append(detection)
    return message


def detections_3d(result: Result, header: Any) -> Detection3DArray:
    """A detection for each person with a position. Its box is turned as the body is, and holds the 3D joints."""
    message = Detection3DArray(header=header_message(header_3d(result, header)))
    people, poses_3d, _ = everyone(result)
    people, poses_3d = people.select(poses_3d.placed), poses_3d.select(poses_3d.placed)
    hips, rotations = poses_3d.bodies[:, :3], rigid.rotation_matrices(poses_3d.bodies[:, 3:])
    in_body = np.nan_to_num((poses_3d.xyz - hips[:, None]) @ rotations)  # a joint without 3D counts as at the hips
    low, high = in_body.min(1), in_body.max(1)
    middles, sizes = hips + (rotations @ (low + high)[..., None] / 2)[..., 0], high - low + 2 * FLESH_METRES
    covariances = np.tile(UNKNOWN_ANGLE_VARIANCE * np.eye(6), (len(hips), 1, 1))
    covariances[:, :3, :3] = poses_3d.covariances
    for row, body in enumerate(poses_3d.bodies.tolist()):
        person = _person(float(people.poses.scores[row]))
        person.pose.pose, person.pose.covariance = _pose(*body), covariances[row].ravel()
        detection = Detection3D(header=message.header, id=str(people.track_ids[row]), results=[person])
        detection.bbox.center, size = _pose(*middles[row].tolist(), *body[3:]), detection.bbox.size
        size.x, size.y, size.z = sizes[row].tolist()
        message.detections.append(detection)
    return message


def _person(score: float) -> ObjectHypothesisWithPose:
    person = ObjectHypothesisWithPose()
    person.hypothesis.class_id, person.hypothesis.score = "person", score
    return person


def _pose(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))

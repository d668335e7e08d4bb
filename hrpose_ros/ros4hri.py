"""People as REP-155's bodies. Import it only where hri_msgs and tf2_msgs are installed."""

from __future__ import annotations

import random
import string
from collections import defaultdict
from typing import Any

import numpy as np
from hri_msgs.msg import IdsList, NormalizedPointOfInterest2D, NormalizedRegionOfInterest2D, Skeleton2D
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array, Size
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Result
from hrpose_core.tracking.tracks import State
from hrpose_core.wire.cdr import serialise
from hrpose_core.wire.clouds import track_table
from hrpose_core.wire.geometry_messages import body_frames
from hrpose_ros.messages import header_message, image_message

BODIES = "/humans/bodies"
QUEUE, TF_QUEUE = 1, 100
_BODY_TOPICS = {"roi": NormalizedRegionOfInterest2D, "cropped": Image, "skeleton2d": Skeleton2D}
_LIMB_JOINTS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
_SKELETON = [
    COCO.indices(pair)
    for pair in (
        ("nose", "nose"),
        ("left_shoulder", "right_shoulder"),  # the neck
        *((f"{side}_{joint}",) * 2 for limb in _LIMB_JOINTS for side in ("right", "left") for joint in limb),
        *((f"{side}_{joint}",) * 2 for joint in ("eye", "ear") for side in ("left", "right")),
    )
]
"""Each of Skeleton2D's 18 points is the middle of two of COCO's joints."""


class Bodies:
    """All cameras' people. Use it from one thread at a time."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._tracked = node.create_publisher(IdsList, f"{BODIES}/tracked", QUEUE)
        self._tf = node.create_publisher(TFMessage, "/tf", TF_QUEUE)
        # The namespace is global, so an id is a camera's random letters and then the track id.
        self._prefixes: dict[str, str] = defaultdict(lambda: "".join(random.choices(string.ascii_lowercase, k=5)))
        self._publishers: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        """The publishers, by camera, then body id, then topic."""

    def publish(self, camera: str, result: Result, frame: HostFrame, header: Any) -> None:
        """Someone who is briefly hidden stays listed and keeps their tf frame, but has nothing to show in the image."""
        prefix, rows = self._prefixes[camera], track_table(result)[:, 0]
        self._keep_publishers_for(camera, [f"{prefix}{track_id}" for track_id in rows["track_id"]])
        if self._tf.get_subscription_count() and (frames := body_frames(result, header, prefix)).transforms:
            self._tf.publish(serialise(frames))
        header = header_message(header)
        self._tracked.publish(IdsList(header=header, ids=[body for own in self._publishers.values() for body in own]))
        joints = dict(zip(result.track_ids.tolist(), result.poses.joints, strict=True))
        for row in rows[rows["state"] == State.SEEN]:
            publishers = self._publishers[camera][f"{prefix}{row['track_id']}"]
            box = np.array(row[["x0", "y0", "x1", "y1"]].tolist())
            if publishers["roi"].get_subscription_count():
                corners = dict(
                    zip(("xmin", "ymin", "xmax", "ymax"), (box / np.tile(result.size, 2)).tolist(), strict=True)
                )
                publishers["roi"].publish(NormalizedRegionOfInterest2D(header=header, c=float(row["score"]), **corners))
            if publishers["skeleton2d"].get_subscription_count():
                publishers["skeleton2d"].publish(_skeleton(joints[row["track_id"]], result.size, header))
            if publishers["cropped"].get_subscription_count():
                window = frame.window(np.r_[np.floor(box[:2]), np.ceil(box[2:])])
                publishers["cropped"].publish(image_message(window.shrink(window.size), header))

    def forget(self) -> None:
        """Says that nobody is tracked any more."""
        for camera in self._publishers:
            self._keep_publishers_for(camera, [])
        nobody = IdsList()
        nobody.header.stamp = self._node.get_clock().now().to_msg()
        self._tracked.publish(nobody)

    def destroy(self) -> None:
        self._node.destroy_publisher(self._tracked)
        self._node.destroy_publisher(self._tf)

    def _keep_publishers_for(self, camera: str, bodies: list[str]) -> None:
        own = self._publishers[camera]
        for gone in own.keys() - bodies:
            for publisher in own.pop(gone).values():
                self._node.destroy_publisher(publisher)
        for new in (body for body in bodies if body not in own):
            # Without event handlers the executor holds nothing of a publisher, so this thread may destroy it.
            events = PublisherEventCallbacks(use_default_callbacks=False)
            own[new] = {
                name: self._node.create_publisher(kind, f"{BODIES}/{new}/{name}", QUEUE, event_callbacks=events)
                for name, kind in _BODY_TOPICS.items()
            }


def _skeleton(joints: Array, size: Size, header: Any) -> Skeleton2D:
    pairs = joints[_SKELETON]
    points = np.column_stack(((pairs[..., :2].mean(1) + 0.5) / size, pairs[..., 2].min(1)))
    return Skeleton2D(
        header=header, skeleton=[NormalizedPointOfInterest2D(x=x, y=y, c=c) for x, y, c in points.tolist()]
    )

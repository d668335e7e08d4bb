"""What tf, detections and ROS4HRI add to the latency of ten people's poses. It needs their message packages.

Two nodes get the same frames and depth in turn. One has only `~/keypoints` subscribed, and the other everything.
Usage: python benchmarks/outputs.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from typing import Any

import numpy as np
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from hrpose_core.wire.topics import TF_TYPE
from hrpose_ros.dds import loopback_environment
from hrpose_ros.interfaces import message_class
from hrpose_ros.messages import image_message

from timing import crowd

WARM_UP_FRAMES, FRAMES, PAUSE_SECONDS = 60, 400, 0.02
SETTINGS = {"plain": [], "full": ["-p", "target_frame:=odom", "-p", "ros4hri:=true"]}
TOPICS = {
    "/full/hrpose/tracks": "sensor_msgs/msg/PointCloud2",
    "/full/hrpose/detections": "vision_msgs/msg/Detection2DArray",
    "/full/hrpose/detections_3d": "vision_msgs/msg/Detection3DArray",
    "/tf": TF_TYPE,
}
BODY_TOPICS = {
    "roi": "hri_msgs/msg/NormalizedRegionOfInterest2D",
    "skeleton2d": "hri_msgs/msg/Skeleton2D",
    "cropped": "sensor_msgs/msg/Image",
}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Camera:
    def __init__(self, node: Any, name: str) -> None:
        self._node, self._answers = node, list[PointCloud2]()
        self._images, self._depths = (node.create_publisher(Image, f"/{name}/{each}", 1) for each in ("image", "depth"))
        info = CameraInfo(width=1920, height=1080, k=[1400.0, 0.0, 960.0, 0.0, 1400.0, 540.0, 0.0, 0.0, 1.0])
        node.create_publisher(CameraInfo, f"/{name}/camera_info", LATCHED).publish(info)
        node.create_subscription(PointCloud2, f"/{name}/hrpose/keypoints", self._answers.append, 1)
        self.people = 0

    def latency(self, image: Image, depth: Image) -> float:
        """In milliseconds; NaN while the node does not answer yet."""
        self._depths.publish(depth)
        spin(self._node, PAUSE_SECONDS)
        self._answers.clear()
        started = time.perf_counter()
        self._images.publish(image)
        while not self._answers:
            if time.perf_counter() > started + 1:
                return np.nan
            rclpy.spin_once(self._node, timeout_sec=0.1)
        self.people = self._answers[0].height
        return 1000 * (time.perf_counter() - started)


def spin(node: Any, seconds: float) -> None:
    end = time.perf_counter() + seconds
    while (left := end - time.perf_counter()) > 0:
        rclpy.spin_once(node, timeout_sec=left)


def subscribe_to_everything() -> None:
    """In a process of its own, as a robot's other nodes would be."""
    rclpy.init()
    node, subscribed = rclpy.create_node("subscriber"), set[str]()

    def subscribe(topics: dict[str, str]) -> None:
        for topic in topics.keys() - subscribed:
            node.create_subscription(message_class(topics[topic]), topic, lambda _: None, 1, raw=True)
            subscribed.add(topic)

    def on_bodies(bodies: Any) -> None:
        subscribe({f"/humans/bodies/{body}/{name}": kind for body in bodies.ids for name, kind in BODY_TOPICS.items()})

    subscribe(TOPICS)
    node.create_subscription(message_class("hri_msgs/msg/IdsList"), "/humans/bodies/tracked", on_bodies, 1)
    rclpy.spin(node)


def measure(node: Any) -> None:
    mount = message_class("geometry_msgs/msg/TransformStamped")(header=Header(frame_id="odom"), child_frame_id="lens")
    node.create_publisher(message_class(TF_TYPE), "/tf_static", LATCHED).publish(
        message_class(TF_TYPE)(transforms=[mount])
    )
    cameras, header = [Camera(node, name) for name in SETTINGS], Header(frame_id="lens")
    image = image_message(crowd(10, (1920, 1080)), header)
    depth = Image(header=header, width=640, height=360, step=1280, encoding="16UC1")
    depth.data.frombytes(np.full((360, 640), 5000, np.uint16).tobytes())
    rounds: list[list[float]] = []
    while len(rounds) < WARM_UP_FRAMES + FRAMES:
        header.stamp.sec, header.stamp.nanosec = divmod(10**9 + len(rounds) * 10**9 // 30, 10**9)
        if np.isfinite(latencies := [camera.latency(image, depth) for camera in cameras]).all():
            rounds.append(latencies)
    for name, camera, spent in zip(SETTINGS, cameras, np.transpose(rounds[WARM_UP_FRAMES:]), strict=True):
        print(f"{name}: {camera.people} people, mean {spent.mean():.1f} ms, p95 {np.percentile(spent, 95):.1f} ms")


def main() -> None:
    os.environ.update(loopback_environment())
    node_command = [sys.executable, "-m", "hrpose_ros.node", "--ros-args", "-r"]
    commands = [[*node_command, f"__ns:=/{name}", *settings] for name, settings in SETTINGS.items()]
    processes = [subprocess.Popen(command) for command in (*commands, [sys.executable, __file__, "subscribe"])]
    rclpy.init()
    try:
        measure(rclpy.create_node("camera"))
    finally:
        for process in processes:
            process.kill()


if __name__ == "__main__":
    if sys.argv[1:] == ["subscribe"]:
        subscribe_to_everything()
    else:
        main()

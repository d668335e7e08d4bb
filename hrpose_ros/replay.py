"""The replay node: publishes a video or a bag as a camera would. With `use_sim_time` it is the clock too."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from hrpose_core.errors import InputError, SettingsError
from hrpose_core.sources import open_source
from hrpose_core.sources.bags import Bag
from hrpose_core.sources.topics import CAMERA_INFO, IMAGE, compressed_twin
from hrpose_ros.messages import image_message
from hrpose_ros.parameters import declare_settings
from hrpose_ros.process import run_process
from hrpose_ros.settings import ReplaySettings

NAME = "replay"
DEPTH = 2
LINGER = Duration(seconds=2)


class ReplayNode(Node):
    def __init__(self, **node_options: Any) -> None:
        super().__init__(NAME, automatically_declare_parameters_from_overrides=True, **node_options)
        (self._settings,) = declare_settings(self, ReplaySettings)
        if not self._settings.source:
            raise SettingsError("source must name a video or a bag")
        self._source = open_source(Path(self._settings.source).expanduser(), self._settings.topic)
        if self._source.rate is None:
            raise InputError(f"{self._settings.source} is neither a video nor a bag")
        self._period = 1e9 / self._source.rate
        if isinstance(self._source, Bag) and self._source.compressed:
            self._images = self.create_publisher(
                CompressedImage, compressed_twin(self.resolve_topic_name("image")), DEPTH
            )
        else:
            self._images = self.create_publisher(Image, "image", DEPTH)
        self._infos = self.create_publisher(CameraInfo, "camera_info", DEPTH)
        simulated = self.get_parameter("use_sim_time").value
        self._ticks = self.create_publisher(Clock, "/clock", DEPTH) if simulated else None

    def play(self) -> None:
        self.get_logger().info(f"waiting for a subscriber to {self._images.topic_name}")
        while not self._images.get_subscription_count():
            self._wait_until(time.monotonic() + 0.1)
        self.get_logger().info(f"playing {self._settings.source}")
        self._play_once()
        while self._settings.loop:
            self._play_once()
        self._images.wait_for_all_acked(LINGER)

    def _play_once(self) -> None:
        started, first = time.monotonic(), None
        for message_type, recorded, message in self._recording():
            first = recorded if first is None else first
            self._wait_until(started + (recorded - first) / 1e9 / self._settings.speed)
            stamp = recorded
            if isinstance(message, Image):  # a video's frame is captured now
                stamp = time.time_ns()
                message.header.stamp = Time(nanoseconds=stamp).to_msg()
            if self._ticks:
                self._ticks.publish(Clock(clock=Time(nanoseconds=stamp).to_msg()))
            (self._infos if message_type == CAMERA_INFO else self._images).publish(message)
        self._wait_until(time.monotonic() + self._period / 1e9 / self._settings.speed)

    def _recording(self) -> Iterator[tuple[str, int, Image | bytes]]:
        if isinstance(self._source, Bag):
            yield from self._source.recording()
            return
        for shot in self._source:
            frame, header = shot.load(), Header(frame_id=self._settings.frame_id)
            yield IMAGE, round(shot.id * self._period), image_message(frame.shrink(frame.size), header)

    def _wait_until(self, moment: float) -> None:
        rclpy.spin_once(self, timeout_sec=0)
        while (left := moment - time.monotonic()) > 0:
            rclpy.spin_once(self, timeout_sec=min(left, 0.1))


def main() -> int:
    return run_process(NAME, lambda: ReplayNode().play())


if __name__ == "__main__":
    sys.exit(main())

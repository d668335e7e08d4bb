"""The replay node: publishes a video or a bag as a camera would. With `use_sim_time` it is the clock too."""

from __future__ import annotations

import sys
import threading
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor

from hrpose_core.errors import SettingsError
from hrpose_core.sources import open_source
from hrpose_core.sources.protocols import TopicChoice
from hrpose_ros.parameters import Parameters
from hrpose_ros.player import Player
from hrpose_ros.process import NOTICE_SECONDS, run_process
from hrpose_ros.settings import ReplaySettings

NAME = "replay"


def _play(stop: threading.Event) -> int:
    node = rclpy.create_node(NAME, automatically_declare_parameters_from_overrides=True)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    settings = Parameters(node, ReplaySettings)[ReplaySettings]
    if not settings.source:
        raise SettingsError("source must name a video or a bag")
    choice = TopicChoice(settings.topic, settings.depth_topic, settings.camera_info_topic)
    source = open_source(Path(settings.source).expanduser(), choice)
    for role, topic in source.topics.items():
        node.get_logger().info(f"{role}: {topic}")
    player = Player(node, source, settings.frame_id, publish_clock=node.get_parameter("use_sim_time").value)

    node.get_logger().info(f"waiting for a subscriber to {player.images.topic_name}")
    while not player.images.get_subscription_count():
        if stop.is_set():
            return 0
        executor.spin_once(NOTICE_SECONDS)
    node.get_logger().info(f"playing {settings.source}")
    while True:
        for _ in player.play(settings.speed, restamp=False, sleep=executor.spin_once):
            if stop.is_set():
                return 0
        if not settings.loop:
            player.linger()
            return 0


def main() -> int:
    return run_process(NAME, _play)


if __name__ == "__main__":
    sys.exit(main())

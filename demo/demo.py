"""Runs the real node on a video, prints its rate and latency, and saves what its overlay topic shows."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rclpy
from rclpy.time import Time
from sensor_msgs.msg import Image, PointCloud2

from hrpose_core.sinks.videos import writing_video
from hrpose_core.wire.encodings import frame_from_message
from hrpose_ros.dds import loopback_environment

HERE = Path(__file__).resolve().parent
START_UP_SECONDS = 300


class Watcher:
    def __init__(self) -> None:
        self.node = rclpy.create_node("demo")
        self.arrivals: list[float] = []
        self.latencies: list[float] = []
        self.people: list[int] = []
        self.overlays: list[Image] = []
        self.node.create_subscription(PointCloud2, "/hrpose/keypoints", self._note, 5)
        self.node.create_subscription(Image, "/hrpose/debug/overlay", self.overlays.append, 5)

    def _note(self, keypoints: PointCloud2) -> None:
        self.arrivals.append(time.monotonic())
        self.latencies.append((time.time_ns() - Time.from_msg(keypoints.header.stamp).nanoseconds) / 1e6)
        self.people.append(keypoints.height)


def start(module: str, *parameters: str) -> subprocess.Popen[bytes]:
    overrides = [word for parameter in parameters for word in ("-p", parameter)]
    return subprocess.Popen([sys.executable, "-m", f"hrpose_ros.{module}", "--ros-args", *overrides])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=HERE / "park.mp4")
    parser.add_argument("--out", type=Path, default=Path("out/demo.mp4"))
    parser.add_argument("settings", nargs="*", metavar="NAME:=VALUE", help="for the pose node")
    arguments = parser.parse_args()

    os.environ.update(loopback_environment())
    rclpy.init()
    watcher, deadline = Watcher(), time.monotonic() + START_UP_SECONDS
    processes = [
        start("node", *arguments.settings),
        start("replay", f"source:='{arguments.source}'", "loop:=false"),
    ]
    try:
        while all(process.poll() is None for process in processes) and (
            watcher.arrivals or time.monotonic() < deadline
        ):
            rclpy.spin_once(watcher.node, timeout_sec=0.1)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
    if len(watcher.overlays) < 2:
        sys.exit("The node gave no poses; its messages are above.")

    rate = (len(watcher.arrivals) - 1) / (watcher.arrivals[-1] - watcher.arrivals[0])
    with writing_video(arguments.out, round(rate, 1)) as write:
        for frame in map(frame_from_message, watcher.overlays):
            write(frame.shrink(frame.size))
    median, slow = np.percentile(watcher.latencies, (50, 95))
    print(
        f"{len(watcher.arrivals)} frames answered at {rate:.1f} Hz, with {np.mean(watcher.people):.1f} people a frame"
    )
    print(f"latency from capture to keypoints: median {median:.0f} ms, 95th percentile {slow:.0f} ms")
    print(f"annotated video: {arguments.out}")


if __name__ == "__main__":
    main()

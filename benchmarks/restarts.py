"""Kills the node 20 times while it works, and checks that it serves again each time.

Usage, as root: python benchmarks/restarts.py [SIZE]. It runs in namespaces of its own, with a /dev/shm of
that size (Docker's 64m by default), and gives each process the environment that the launch file would.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time

import rclpy
from sensor_msgs.msg import PointCloud2

from hrpose_ros.dds import SHARED_MEMORY, config_folder, segments_that_fit
from hrpose_ros.launch_plan import ARGUMENTS, plan, with_large_frames

from timing import CLIP

RESTARTS, PATIENCE_SECONDS, FRAME_SECONDS = 20, 90, 1 / 30


def start(module: str, environment: dict[str, str], *arguments: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", f"hrpose_ros.{module}", "--ros-args", *arguments, "--log-level", "warn"]
    return subprocess.Popen(command, env=os.environ | environment)


def restart_and_kill() -> None:
    given = {name: argument.default for name, argument in ARGUMENTS.items()} | {"source": str(CLIP)}
    (for_node, for_replay), _ = with_large_frames(
        plan(given, config_folder()), config_folder(), {}, segments_that_fit()
    )
    replay = start("replay", for_replay.environment, "-p", f"source:={CLIP}")
    rclpy.init()
    watcher, heard = rclpy.create_node("watcher"), list[PointCloud2]()
    watcher.create_subscription(PointCloud2, "hrpose/keypoints", heard.append, 5)
    try:
        for restart in range(RESTARTS):
            node, started = start("node", for_node.environment), time.monotonic()
            for _ in range(10):  # what the killed node had sent
                rclpy.spin_once(watcher, timeout_sec=0.03)
            heard.clear()
            while not heard and node.poll() is None and time.monotonic() - started < PATIENCE_SECONDS:
                rclpy.spin_once(watcher, timeout_sec=0.1)
            first_result = time.monotonic() - started
            time.sleep(restart / RESTARTS * FRAME_SECONDS)  # each kill at another moment of a frame's work
            node.kill()
            node.wait()
            if not heard:
                sys.exit(f"no result after restart {restart}")
            used = shutil.disk_usage(SHARED_MEMORY).used >> 20
            print(f"first result after {first_result:.1f} s; /dev/shm holds {used} MiB", flush=True)
    finally:
        replay.terminate()


if __name__ == "__main__":
    if sys.argv[1:] == ["inside"]:
        restart_and_kill()
    else:
        script = 'ip link set lo up && mount -t tmpfs -o "size=$1" none /dev/shm && exec "$2" "$3" inside'
        os.execvp(
            "unshare", ["unshare", "-mn", "sh", "-c", script, "sh", [*sys.argv, "64m"][1], sys.executable, __file__]
        )

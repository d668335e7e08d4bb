"""How many raw frames reach a subscriber, with and without config/large_frames.xml on the camera's side.

Usage, as root: python benchmarks/transport.py. It makes its own network namespaces, so nothing leaves them.
Its last step puts a replay and the real node on two hosts.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from hrpose_core.support.heap import keep_freed_memory
from hrpose_ros.dds import config_folder, profile_environment
from hrpose_ros.messages import image_message

from timing import CLIP

FRAMES, RATE = 60, 30
HOSTS = (f"hrpose-camera-{os.getpid()}", f"hrpose-robot-{os.getpid()}")


@contextlib.contextmanager
def two_hosts() -> Iterator[None]:
    commands = [f"netns add {host}" for host in HOSTS]
    commands.append(f"-n {HOSTS[0]} link add wire type veth peer name wire netns {HOSTS[1]}")
    for number, host in enumerate(HOSTS, 1):
        steps = (
            f"addr add 10.77.0.{number}/24 dev wire",
            "link set wire up",
            "link set lo up",
            "route add default dev wire",
        )
        commands += [f"-n {host} {step}" for step in steps]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield
    finally:
        for host in HOSTS:
            subprocess.run(["ip", "netns", "delete", host])


def start(host: int, profile: bool, *arguments: object) -> subprocess.Popen[str]:
    environment = dict(os.environ)
    if profile:
        environment |= profile_environment(config_folder() / "large_frames.xml", environment)
    # Fast DDS tells hosts apart by their machine id, and would use shared memory between equal ones.
    own_machine = (
        "mount -t tmpfs none /dev/shm; printf %032d 1 >/dev/shm/id; mount --bind /dev/shm/id /etc/machine-id; "
    )
    shell = ["sh", "-c", (own_machine if host == 0 else "") + 'exec "$@"', "sh"]
    command = ["ip", "netns", "exec", HOSTS[host], *shell, sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def play_part(part: str, height: str, reliability: str) -> None:
    keep_freed_memory()
    rclpy.init()
    node, policy = rclpy.create_node(part), ReliabilityPolicy[reliability.upper()]
    if part == "camera":
        publisher = node.create_publisher(Image, "image", QoSProfile(depth=2, reliability=policy))
        image = image_message(np.zeros((int(height), int(height) * 16 // 9, 3), np.uint8), Header())
        deadline = time.monotonic() + 30
        while not publisher.get_subscription_count() and time.monotonic() < deadline:
            time.sleep(0.05)
        started = time.monotonic() + 0.5
        for number in range(FRAMES + 10):
            time.sleep(max(started + number / RATE - time.monotonic(), 0))
            if number < FRAMES:
                publisher.publish(image)
        return
    heard: list[bool] = []
    kind, topic = (Image, "image") if part == "counter" else (PointCloud2, "hrpose/keypoints")
    node.create_subscription(kind, topic, lambda m: heard.append(m.height > 0), QoSProfile(depth=1, reliability=policy))
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException, RuntimeError):
        rclpy.spin(node)
    print(sum(heard))


def count(sender: subprocess.Popen[str], counter: subprocess.Popen[str]) -> str:
    sender.communicate()
    counter.terminate()
    return counter.communicate()[0].strip()


def main() -> None:
    with two_hosts():
        for host, profile in itertools.product((1, 0), (False, True)):
            counts = [
                count(start(host, profile, __file__, "camera", *case), start(1, True, __file__, "counter", *case))
                for case in itertools.product((1080, 2160), ("best_effort", "reliable"))
            ]
            print(
                f"{('two hosts', 'one host')[host]}, camera {('without', 'with')[profile]} the profile: {counts}",
                flush=True,
            )
        with start(1, True, "-m", "hrpose_ros.node") as node:
            listener = start(0, True, __file__, "listener", 0, "reliable")
            replay = start(
                0, True, "-m", "hrpose_ros.replay", "--ros-args", "-p", f"source:={CLIP}", "-p", "loop:=false"
            )
            print(f"frames with people, from a node on the other host: {count(replay, listener)}")
            node.terminate()


if __name__ == "__main__":
    play_part(*sys.argv[1:]) if sys.argv[1:] else main()

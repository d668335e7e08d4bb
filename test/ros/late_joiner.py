"""Subscribes again and again to a camera that it has frozen in the middle of a frame. Exits with 0 if frames come.

A program of its own, because the fault that it provokes would hang the tests' interpreter.
"""

import faulthandler
import signal
import subprocess
import sys
import time

import numpy as np
import rclpy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from hrpose_ros.settings import NodeSettings
from hrpose_ros.subscription import ImageSubscription

from ros_support import stamped

ROUNDS = 20


def film(node, topic):
    """A frame for each line of input, and a line of output before and after it."""
    publisher = node.create_publisher(Image, topic, 2)
    frame = serialize_message(stamped(np.zeros((1080, 1920, 3), np.uint8), 1))
    for _ in sys.stdin:
        print(flush=True)
        publisher.publish(frame)
        print(flush=True)


def join(node, topic, camera):
    def trigger():
        camera.stdin.write(b"\n")
        camera.stdout.readline()
        return time.monotonic()

    def look():
        camera.stdout.readline()
        sent = time.monotonic()
        while time.monotonic() < sent + 0.05:
            rclpy.spin_once(node, timeout_sec=0.005)
        return sent

    others, images = [], []
    for _ in range(2):  # they draw the frames to this process, as the subscriptions of a killed node would
        node.create_subscription(Image, topic, lambda _: others.append(1), 1, raw=True)
    while len(others) < 8:
        started = trigger()
        seconds_a_frame = look() - started
    for number in range(ROUNDS):
        faulthandler.dump_traceback_later(30, exit=True)
        trigger()
        time.sleep(seconds_a_frame * number / ROUNDS)
        camera.send_signal(signal.SIGSTOP)
        subscription = ImageSubscription(node, topic, "image", NodeSettings(), images.append, print)
        camera.send_signal(signal.SIGCONT)
        look()
        images.clear()
        while not images:
            trigger()
            look()
        assert images[0].width == 1920
        subscription.close()


if __name__ == "__main__":
    rclpy.init(args=["--ros-args", "--log-level", "warn"])
    topic, role = sys.argv[1:]
    node = rclpy.create_node(role)
    if role == "camera":
        film(node, topic)
    else:
        command = [sys.executable, __file__, topic, "camera"]
        with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as camera:
            join(node, topic, camera)
    rclpy.shutdown()

"""examples/follower.py as a process, fed with the node's own messages."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import Twist
from sensor_msgs.msg import PointCloud2

from hrpose_core import Regions, Result
from hrpose_core.results import Poses3D
from hrpose_core.wire.cdr import header_at
from hrpose_core.wire.result_topics import result_messages

from support import ROOT, standing


def scene(places, raised=None):
    """`places` are x and y in base_link, by track id."""
    poses, poses_3d = standing(*[(100, 50, 300)] * len(places)), Poses3D.unknown(len(places))
    poses_3d.bodies[:, :2] = list(places.values())
    if raised:
        poses.joints[list(places).index(raised), 10, 1] = 20
    result = Result((640, 480), poses, np.array(list(places)), np.zeros(len(places)), Regions(), np.zeros((1, 1)), {})
    return replace(result, poses_3d=poses_3d, target_frame="base_link")


def test_it_locks_on_to_the_nearest_and_stops_when_it_should(bench):
    source = ROOT / "examples/follower.py"
    assert len(source.read_text().splitlines()) < 50
    (bench.folder / "log").touch()
    commands = bench.listen(Twist, "cmd_vel")
    publishers = {
        name: bench.node.create_publisher(PointCloud2, f"hrpose/{name}", 5) for name in ("keypoints", "tracks")
    }

    def expect(linear, angular, result, age=0.0):
        def send():
            messages = dict(result_messages(result, header_at(time.time_ns() - round(1e9 * age), "lens")))
            for name, publisher in publishers.items():
                publisher.publish(messages[name])

        def has_settled():
            last = [(command.linear.x, command.angular.z) for command in commands[-4:]]
            return len(last) == 4 and np.allclose(last, (linear, angular), atol=0.01)

        commands.clear()
        bench.wait(has_settled, send, every=0.05)

    with subprocess.Popen([sys.executable, source, "--ros-args", "-r", f"__ns:={bench.namespace}"]) as follower:
        try:
            driving, crowd = (0.6, np.pi / 4), {1: (5, 0), 2: (2, 2), 3: (1, 0)}
            expect(*driving, scene({1: (5, 0), 2: (2, 2)}))
            for stop in ((scene(crowd, raised=2),), (scene({1: (5, 0)}),), (scene(crowd), 1.0)):
                expect(0, 0, *stop)
                expect(*driving, scene(crowd, raised=3))
            in_odom = dict(result_messages(replace(scene(crowd), target_frame="odom"), header_at(time.time_ns(), "")))
            bench.wait(lambda: follower.poll() == 1, lambda: publishers["tracks"].publish(in_odom["tracks"]))
        finally:
            follower.kill()

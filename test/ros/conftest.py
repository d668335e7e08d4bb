"""Real nodes as processes, on loopback. Each test has a namespace of its own."""

import itertools
import os
import subprocess
import sys
import time

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from hrpose_ros.loopback import loopback_environment

from support import ROOT

NAMESPACES = (f"/test{number}" for number in itertools.count())
PATIENCE_SECONDS = 120


@pytest.fixture(scope="session")
def ros():
    os.environ.update(loopback_environment(ROOT / "config/loopback.xml"))
    rclpy.init()
    yield
    rclpy.shutdown()


class Bench:
    """The other end of the nodes under test: a camera, and subscribers that keep what they hear."""

    def __init__(self, folder):
        self.namespace, self.folder, self.processes = next(NAMESPACES), folder, []
        self.node, self.executor = rclpy.create_node("bench", namespace=self.namespace), SingleThreadedExecutor()
        self.executor.add_node(self.node)

    def start(self, module, *arguments, **parameters):
        overrides = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        command = [sys.executable, "-m", f"hrpose_ros.{module}", "--ros-args", "-r", f"__ns:={self.namespace}"]
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen([*command, *map(str, arguments), *overrides], stderr=log))
        return self.processes[-1]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 100)
        return heard

    def health(self):
        """A dict that keeps the node's newest diagnostics."""
        newest = {}

        def keep(report):
            for status in report.status:
                if status.name == f"{self.namespace}/hrpose":
                    newest.update({pair.key: pair.value for pair in status.values}, message=status.message)

        self.node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
        return newest

    def camera(self, kind=Image, topic="image", qos=5):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def wait(self, condition, meanwhile=None):
        """`meanwhile` is called twice a second: a message sent before discovery has finished is lost."""
        deadline, called = time.monotonic() + PATIENCE_SECONDS, 0
        while not condition():
            assert time.monotonic() < deadline, self.log
            assert not any(process.poll() for process in self.processes), self.log
            if meanwhile and time.monotonic() > called + 0.5:
                meanwhile()
                called = time.monotonic()
            self.executor.spin_once(timeout_sec=0.02)

    def close(self):
        running = [process for process in self.processes if process.poll() is None]
        for process in running:
            process.terminate()
        try:
            assert [process.wait(30) for process in running] == [0] * len(running), self.log
            assert "Traceback" not in self.log
        finally:
            for process in running:
                process.kill()
            self.executor.shutdown()
            self.node.destroy_node()


@pytest.fixture
def bench(ros, tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.close()

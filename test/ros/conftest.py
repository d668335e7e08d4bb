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
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from hrpose_ros.dds import loopback_environment

NAMESPACES = (f"/test{number}" for number in itertools.count())
PATIENCE_SECONDS = 120


@pytest.fixture(scope="session")
def ros():
    os.environ.update(loopback_environment())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # forked training workers would inherit them
    yield
    rclpy.shutdown()


class Bench:
    """The other end of the nodes under test: a camera, and subscribers that keep what they hear."""

    def __init__(self, folder):
        self.namespace, self.folder, self.processes = next(NAMESPACES), folder, []
        self.node, self.executor = rclpy.create_node("bench", namespace=self.namespace), SingleThreadedExecutor()
        self.clients = {}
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

    def call(self, service, name, **fields):
        """Asks again until it is answered: a request sent before discovery has finished is lost."""
        client = self.clients.get(name) or self.clients.setdefault(
            name, self.node.create_client(service, f"hrpose/{name}")
        )
        self.wait(client.service_is_ready)
        futures = []
        self.wait(
            lambda: any(f.done() for f in futures),
            lambda: futures.append(client.call_async(service.Request(**fields))),
            every=5,
        )
        return next(future for future in futures if future.done()).result()

    def answer(self, camera, image, heard):
        self.wait(lambda: heard and heard[-1].header == image.header, lambda: camera.publish(image))
        return heard[-1]

    def health(self, camera=""):
        """A dict that keeps the node's newest diagnostics."""
        newest = {}

        def keep(report):
            for status in report.status:
                if status.name == f"{self.namespace}/hrpose{camera}":
                    newest.update({pair.key: pair.value for pair in status.values}, message=status.message)
                    newest["level"] = status.level

        self.node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
        return newest

    def camera(self, kind=Image, topic="image", qos=5):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def wait(self, condition, meanwhile=None, every=0.5):
        """`meanwhile` is called twice a second: a message sent before discovery has finished is lost."""
        deadline, called = time.monotonic() + PATIENCE_SECONDS, 0
        while not condition():
            assert time.monotonic() < deadline, self.log
            assert not any(process.poll() not in (None, 0, -9) for process in self.processes), self.log
            if meanwhile and time.monotonic() > called + every:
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

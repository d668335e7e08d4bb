"""A recording replayed through DDS into the real node, on loopback."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2

from hrpose_core import HrposeError
from hrpose_core.settings import Settings
from hrpose_core.sources.protocols import Source
from hrpose_core.support.heap import keep_freed_memory
from hrpose_core.wire.topics import nanoseconds_of
from hrpose_ros.bench.measures import Run, Usage
from hrpose_ros.dds import loopback_environment, segments_that_fit
from hrpose_ros.player import Player

START_UP_SECONDS = 600
WARM_UP_RESULTS, WARM_UP_HZ = 8, 10
STAGES = ("decode", "glance", "read", "track", "lift", "publish")
MAX_DROPS = 0.05
SEARCH_PRECISION, SEARCH_LIMITS = 1.1, (0.5, 1000)


class LiveBench:
    """Latency runs from just before an image is published until its keypoints have arrived."""

    def __init__(self, name: str, values: dict[str, Any], source: Source, node: Any, process: subprocess.Popen[bytes]):
        self._name, self._values, self._process = name, values, process
        self._player = Player(node, source, "camera")
        self._arrivals: dict[int, tuple[float, int]] = {}
        self._reports: dict[str, list[str]] = defaultdict(list)
        node.create_subscription(PointCloud2, "hrpose/keypoints", self._note_result, 50)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._note_report, 10)
        self._status_name = f"{node.get_namespace()}/hrpose"

    def warm_up(self) -> None:
        deadline = time.monotonic() + START_UP_SECONDS
        for _ in self._endless(WARM_UP_HZ):
            if len(self._arrivals) >= WARM_UP_RESULTS and self._reports["engine"]:
                return
            if int((self._reports["frames_bad"] or ["0"])[-1]) >= WARM_UP_RESULTS and not self._arrivals:
                raise HrposeError(f"the node cannot read these frames: {self._reports['last_error'][-1]}")
            if time.monotonic() > deadline:
                raise HrposeError(f"the node gave no results in {START_UP_SECONDS} s")

    def run(self, rate: float | None, seconds: float) -> Run:
        rate, engine = rate or self._player.rate, self._reports["engine"][-1]
        self._settle()
        self._arrivals, self._reports = {}, defaultdict(list, engine=[engine])
        usage, sent, started = Usage(self._process.pid), list[tuple[int, float]](), time.monotonic()
        for stamp in self._endless(rate):
            if time.monotonic() - started >= seconds and len(sent) > 1:
                break
            usage.sample()
            sent.append((stamp, time.monotonic()))
        cpu_percent, reports = usage.cpu_percent, self._reports.copy()
        self._settle()
        answered = [(self._arrivals[stamp], moment) for stamp, moment in sent if stamp in self._arrivals]
        input_hz = (len(sent) - 1) / (sent[-1][1] - sent[0][1])
        return Run(
            configuration=self._name,
            mode="live",
            engine=engine,
            settings=asdict(Settings.pick(self._values)) | self._values,
            frames=len(sent),
            dropped=len(sent) - len(answered),
            input_hz=input_hz,
            output_hz=input_hz * len(answered) / len(sent),
            people=fmean([people for (_, people), _ in answered] or [0]),
            cpu_percent=cpu_percent,
            memory_mb=usage.memory_mb,
            stage_ms={s: fmean(map(float, reports[f"{s}_ms"])) for s in STAGES if reports[f"{s}_ms"]},
            latencies_ms=[1000 * (arrived - moment) for (arrived, _), moment in answered],
            why_no_3d=[cause for cause in dict.fromkeys(reports["why_no_3d"]) if cause],
        )

    def _endless(self, rate: float) -> Iterator[int]:
        while True:
            for stamp in self._player.play(rate / self._player.rate, restamp=True):
                if self._process.poll() is not None:
                    raise HrposeError("the node stopped; its message is above")
                yield stamp

    def _settle(self) -> None:
        """Until the frames that are on their way have been answered."""
        count = -1
        while count != (count := len(self._arrivals)):
            time.sleep(1)

    def _note_result(self, keypoints: PointCloud2) -> None:
        self._arrivals[nanoseconds_of(keypoints.header)] = time.monotonic(), keypoints.height

    def _note_report(self, report: DiagnosticArray) -> None:
        for pair in (pair for status in report.status if status.name == self._status_name for pair in status.values):
            self._reports[pair.key].append(pair.value)


def search(run: Callable[[float], Run], first: Run) -> list[Run]:
    """Further runs that close in on the highest rate with under 5% drops, which the replay can also keep up."""
    runs, rate, kept, lost = [first], first.input_hz or 1.0, 0.0, float("inf")
    while True:
        sustained = runs[-1].drop_share < MAX_DROPS and (runs[-1].input_hz or 0) > (1 - MAX_DROPS) * rate
        kept, lost = (rate, lost) if sustained else (kept, rate)
        rate = min(2 * kept, (kept * lost) ** 0.5) if kept else min(0.9 * lost, runs[-1].output_hz)
        if lost <= SEARCH_PRECISION * kept or not SEARCH_LIMITS[0] <= rate <= SEARCH_LIMITS[1]:
            return runs[1:]
        runs.append(run(rate))


@contextlib.contextmanager
def live_bench(name: str, values: dict[str, Any], source: Source) -> Iterator[LiveBench]:
    os.environ.update(loopback_environment())
    keep_freed_memory()
    if segments_that_fit() < 2:
        print("hrpose: /dev/shm is too small, so frames go by UDP: give Docker --shm-size=512m", file=sys.stderr)
    namespace = f"/bench{os.getpid()}"
    rules = [f"__ns:={namespace}"]
    remappings = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
    parameters = {key: value for key, value in values.items() if key not in ("cameras", "autostart") and value != ()}
    with contextlib.ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "parameters.yaml")
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters | {"autostart": True}}}))
        command = [
            sys.executable,
            "-m",
            "hrpose_ros.node",
            *remappings,
            "--params-file",
            str(file),
            "--log-level",
            "warn",
        ]
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.terminate)
        rclpy.init(args=remappings, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.try_shutdown)
        node, executor = rclpy.create_node("bench"), SingleThreadedExecutor()
        stack.callback(node.destroy_node)
        bench, done = LiveBench(name, values, source, node, process), threading.Event()
        executor.add_node(node)

        def listen() -> None:
            while not done.is_set():
                executor.spin_once(0.1)

        listener = threading.Thread(target=listen)
        listener.start()
        stack.callback(listener.join)
        stack.callback(done.set)
        bench.warm_up()
        yield bench

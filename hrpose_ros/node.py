"""The pose node: camera images in; poses, regions, markers and diagnostics out."""

from __future__ import annotations

import sys
import time
import traceback
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time

from hrpose_core.errors import FrameError, first_line
from hrpose_core.pipeline import PosePipeline
from hrpose_core.settings import Settings
from hrpose_core.sources.encodings import frame_from_message
from hrpose_ros.camera import Camera
from hrpose_ros.diagnostics import NO_IMAGES, Health
from hrpose_ros.outputs import Outputs
from hrpose_ros.parameters import declare_settings
from hrpose_ros.process import run_process
from hrpose_ros.settings import NodeSettings
from hrpose_ros.worker import NewestOnly

NAME = "hrpose"
FOLLOW_SECONDS, REPORT_SECONDS, LOG_SECONDS = 0.25, 1.0, 10.0


class PoseNode(Node):
    def __init__(self, **node_options: Any) -> None:
        super().__init__(NAME, automatically_declare_parameters_from_overrides=True, **node_options)
        settings, node_settings = declare_settings(self, Settings, NodeSettings)
        self._pipeline = PosePipeline(**asdict(settings))
        self.get_logger().info(self._pipeline.estimator.description)
        self._outputs, self._health = Outputs(self, node_settings), Health()
        self._worker: NewestOnly[Any] = NewestOnly(self._serve)
        self._camera = Camera(self, node_settings, lambda image: self._health.received(self._worker.offer(image)))
        self._diagnostics, self._complaint = self.create_publisher(DiagnosticArray, "/diagnostics", 10), ""
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self.create_timer(FOLLOW_SECONDS, self._camera.follow, clock=steady)
        self.create_timer(REPORT_SECONDS, self._report, clock=steady)

    def destroy_node(self) -> None:
        self._worker.close()
        super().destroy_node()

    def _serve(self, image: Any) -> None:
        try:
            self._health.processed(self._answer(image))
        except FrameError as error:
            self._health.failed(str(error))
            self.get_logger().warning(f"bad frame: {error}", throttle_duration_sec=LOG_SECONDS)
        except Exception as error:  # whatever went wrong, the next frame is served
            self._health.failed(first_line(error))
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=LOG_SECONDS)

    def _answer(self, image: Any) -> dict[str, float]:
        started = time.perf_counter()
        frame = frame_from_message(image)
        decoded = time.perf_counter()
        result = self._pipeline(frame)
        estimated = time.perf_counter()
        self._outputs.publish_results(result, image.header)
        age = self.get_clock().now().nanoseconds - Time.from_msg(image.header.stamp).nanoseconds
        self._outputs.publish_views(result, frame, image.header, self._camera.info)
        return {
            "decode_ms": 1000 * (decoded - started),
            **{f"{stage}_ms": spent for stage, spent in result.milliseconds.items()},
            "publish_ms": 1000 * (time.perf_counter() - estimated),
            "result_age_ms": age / 1e6,
            "people": len(result.poses),
        }

    def _report(self) -> None:
        facts = {
            "topic": self._camera.link.topic,
            "reliability": self._camera.link.reliability,
            "estimator": self._pipeline.settings.estimator,
            "engine": self._pipeline.estimator.description,
            "device": self._pipeline.estimator.device,
        }
        status = self._health.report(self.get_fully_qualified_name(), facts, self._camera.why_silent)
        if status.message.startswith(NO_IMAGES) and status.message != self._complaint:
            self.get_logger().warning(status.message)
        self._complaint = status.message
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def _spin() -> None:
    node, executor = PoseNode(), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        executor.spin()
    finally:
        node.destroy_node()


def main() -> int:
    return run_process(NAME, _spin)


if __name__ == "__main__":
    sys.exit(main())

"""All that the node keeps for one camera: its inputs, outputs, 3D and health."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

from hrpose_core.depth.lifter import Lifter
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.errors import FrameError, first_line
from hrpose_core.pipeline import PosePipeline
from hrpose_core.wire.encodings import frame_from_message
from hrpose_core.wire.topics import CAMERA_INFO, DEPTH, DEPTH_INFO, IMAGE, camera_info_beside, seconds_of
from hrpose_ros.dds import LARGE_FRAMES_ADVICE
from hrpose_ros.diagnostics import Health
from hrpose_ros.messages import header_message
from hrpose_ros.outputs import Outputs
from hrpose_ros.rate_limit import RateLimit
from hrpose_ros.settings import NodeSettings
from hrpose_ros.subscription import ImageSubscription, Load
from hrpose_ros.worker import NewestOnly

LONGEST_TURN = 0.4
"""Seconds that someone may go unread before it counts as a crowd: those at rest wait for less by design."""


class Camera:
    """`name` is empty for a node's only camera."""

    def __init__(
        self, node: Node, name: str, pipeline: PosePipeline, settings: NodeSettings, depth_settings: DepthSettings
    ) -> None:
        self._node, self._name, self._pipeline, self._settings = node, name, pipeline, settings
        self._prefix = f"{name}/" if name else ""
        self._topics = {role: node.resolve_topic_name(self._prefix + role) for role in (IMAGE, DEPTH)}
        for role, image in ((CAMERA_INFO, IMAGE), (DEPTH_INFO, DEPTH)):
            self._topics[role] = self._remapped(role) or camera_info_beside(self._topics[image])
        self._lifter = pipeline.lifters[name] = Lifter(depth_settings, self._topics[IMAGE], self._topics[DEPTH])
        self._depth_settings, self._rate_limit, self._dropped = depth_settings, RateLimit(), 0
        self._outputs, self._health = Outputs(node, f"~/{self._prefix}", settings), Health(node.get_logger(), name)
        self._images: dict[str, ImageSubscription] = {}
        self._infos: list[Any] = []

    def change(self, settings: NodeSettings, depth_settings: DepthSettings) -> None:
        """From the next frame on."""
        self._settings, self._depth_settings = settings, depth_settings

    def open(self, readers: NewestOnly, painters: NewestOnly) -> None:
        def take_image(load: Load) -> None:
            arrived = time.perf_counter()
            if not self._rate_limit.admits(arrived, self._settings.max_rate):
                self._health.received(skipped=True)
                return
            work = partial(self._guarded, partial(self._answer, load, arrived, painters))
            self._health.received(dropped_another=readers.offer(self._name, work))

        def take_depth(load: Load) -> None:
            self._guarded(lambda: self._take_companion(DEPTH, load()))

        self._health.restart()
        for role, taker in ((IMAGE, take_image), (DEPTH, take_depth)):
            self._images[role] = ImageSubscription(self._node, self._topics[role], role, self._settings, taker)
        for role in (CAMERA_INFO, DEPTH_INFO)[: 1 + (self._topics[DEPTH_INFO] != self._topics[CAMERA_INFO])]:
            take_info = partial(self._take_companion, role)
            self._infos.append(
                self._node.create_subscription(CameraInfo, self._topics[role], take_info, qos_profile_sensor_data)
            )

    def close(self) -> None:
        while self._images:
            self._images.popitem()[1].close()
        while self._infos:
            self._node.destroy_subscription(self._infos.pop())

    def destroy(self) -> None:
        self._outputs.destroy()

    def follow(self) -> None:
        for subscription in self._images.values():
            subscription.follow()

    def status(self) -> DiagnosticStatus:
        images, depth = self._images[IMAGE], self._images[DEPTH]
        facts = {
            "topic": images.link.topic,
            "reliability": images.link.reliability,
            "estimator": self._pipeline.settings.estimator,
            "preset": self._pipeline.settings.preset,
            "engine": self._pipeline.estimator.description,
            "device": self._pipeline.estimator.device,
        }
        depth_is_wanted = self._remapped(DEPTH) or self._node.count_publishers(depth.link.topic)
        if depth_is_wanted and not self._health.total(DEPTH) and self._health.is_settled:
            self._health.complain("no 3D", depth.why_silent())
        if self._health.images_are_lost():
            self._health.complain("images are lost", f"camera_info comes more often; {LARGE_FRAMES_ADVICE}")
        name = f"{self._node.get_fully_qualified_name()}/{self._name}".rstrip("/")
        return self._health.report(name, facts, images.why_silent)

    def _remapped(self, role: str) -> str | None:
        topic = self._node.resolve_topic_name(self._prefix + role)
        return None if topic == self._node.resolve_topic_name(self._prefix + role, only_expand=True) else topic

    def _take_companion(self, role: str, message: Any) -> None:
        self._health.count(role)
        self._lifter.offer(role, message)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except FrameError as error:
            self._health.failed("bad frame", str(error))
        except Exception as error:  # whatever went wrong, the next frame is served
            self._health.failed("failure", first_line(error), traceback.format_exc())

    def _answer(self, load: Load, arrived: float, painters: NewestOnly) -> None:
        started, image = time.perf_counter(), load()
        frame, header, stamp = frame_from_message(image), header_message(image.header), seconds_of(image.header)
        decoded = time.perf_counter()
        self._lifter.settings = self._depth_settings
        dropped_before, self._dropped = self._dropped, self._health.total("dropped")
        result = self._pipeline(frame, stamp, self._name, header=header, behind=self._dropped > dropped_before)
        estimated = time.perf_counter()
        self._outputs.publish_results(result, header)
        if self._outputs.is_watched:
            paint = partial(self._outputs.publish_views, result, frame, header, self._lifter)
            painters.offer(self._name, partial(self._guarded, paint))

        published = time.perf_counter()
        measures = {
            "decode_ms": 1000 * (decoded - started),
            **{f"{stage}_ms": spent for stage, spent in result.milliseconds.items()},
            "publish_ms": 1000 * (published - estimated),
            "latency_ms": 1000 * (published - arrived),
            "result_age_ms": self._node.get_clock().now().nanoseconds / 1e6 - 1000 * stamp,
            "people": len(result.poses),
            "people_waiting": int((result.ages > LONGEST_TURN).sum()),
            "people_left_out": result.left_out,
        }
        self._health.processed(measures, stamp)
        if self._lifter.problem:
            self._health.complain("no 3D", self._lifter.problem)
        if result.left_out:
            self._health.complain("crowd", "there are more people than max_people, and the least sure are left out")
        elif measures["people_waiting"]:
            self._health.complain("crowd", "people wait long for their turn: raise reads_per_frame or frame_budget")

"""What the node does with one camera's frames, and what it reports of them."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from hrpose_core.depth.lifter import Lifter
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.depth.transforms import TransformBuffer
from hrpose_core.errors import FrameError, first_line
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.pipeline import PosePipeline
from hrpose_core.results import Result
from hrpose_core.wire.encodings import frame_from_message
from hrpose_core.wire.topics import DEPTH, IMAGE, TF_TYPE, seconds_of
from hrpose_ros.dds import LARGE_FRAMES_ADVICE
from hrpose_ros.diagnostics import Health
from hrpose_ros.inputs import Inputs
from hrpose_ros.interfaces import install_advice, is_installed
from hrpose_ros.outputs import Outputs
from hrpose_ros.rate_limit import RateLimit
from hrpose_ros.settings import NodeSettings
from hrpose_ros.worker import NewestOnly

if TYPE_CHECKING:
    from hrpose_ros.ros4hri import Bodies

LONGEST_TURN = 0.4
"""Seconds that someone may go unread before it counts as a crowd: those at rest wait for less by design."""


class Shared(NamedTuple):
    """What a node's cameras have in common."""

    node: Node
    pipeline: PosePipeline
    transforms: TransformBuffer
    bodies: Bodies | None


class Camera:
    """`name` is empty for a node's only camera."""

    def __init__(self, name: str, shared: Shared, settings: NodeSettings, depth_settings: DepthSettings) -> None:
        self._name, self._shared, prefix = name, shared, f"{name}/" if name else ""
        self._settings, self._depth_settings = settings, depth_settings
        self.inputs, self.outputs = Inputs(shared.node, prefix), Outputs(shared.node, f"~/{prefix}", settings)
        self._lifter = Lifter(depth_settings, self.inputs.topics[IMAGE], self.inputs.topics[DEPTH], shared.transforms)
        shared.pipeline.lifters[name] = self._lifter
        self._health, self._rate_limit, self._dropped = Health(shared.node.get_logger(), name), RateLimit(), 0
        self._why_no_3d = ""

    def change(self, settings: NodeSettings, depth_settings: DepthSettings) -> None:
        """From the next frame on."""
        self._settings, self._depth_settings = settings, depth_settings

    def open(self, readers: NewestOnly, painters: NewestOnly) -> None:
        def take(role: str, message: Any) -> None:
            if role == IMAGE:
                self._take_image(message, readers, painters)
            else:
                self._health.count(role)
                self._lifter.offer(role, message)

        self._health.restart()
        self.inputs.open(self._settings, take, lambda error: self._health.failed("bad frame", str(error)))

    def status(self) -> DiagnosticStatus:
        images, (node, pipeline, transforms, _) = self.inputs.images[IMAGE], self._shared
        facts = {
            "topic": images.link.topic,
            "reliability": images.link.reliability,
            "estimator": pipeline.settings.estimator,
            "preset": pipeline.settings.preset,
            "engine": pipeline.estimator.description,
            "device": pipeline.estimator.device,
            "why_no_3d": self._why_no_3d,
        }
        self._why_no_3d = ""
        if self.inputs.depth_is_wanted and not self._health.total(DEPTH) and self._health.is_settled:
            self._health.complain("no 3D", self.inputs.images[DEPTH].why_silent())
        if transforms.was_asked and not is_installed(TF_TYPE):
            self._health.complain("no tf", f"depth that is not aligned needs {install_advice(TF_TYPE)}")
        if cause := self.outputs.why_unanswered():
            self._health.complain("no detections", cause)
        if self._health.images_are_lost():
            self._health.complain("images are lost", f"camera_info comes more often; {LARGE_FRAMES_ADVICE}")
        return self._health.report(
            f"{node.get_fully_qualified_name()}/{self._name}".rstrip("/"), facts, images.why_silent
        )

    def _take_image(self, image: Any, readers: NewestOnly, painters: NewestOnly) -> None:
        arrived, stamp = time.perf_counter(), seconds_of(image.header)
        if self._rate_limit.admits(arrived, self._settings.max_rate):
            work = partial(self._guarded, partial(self._answer, image, arrived, painters))
            self._health.received(stamp, dropped_another=readers.offer(self._name, work))
        else:
            self._health.received(stamp, skipped=True)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except FrameError as error:
            self._health.failed("bad frame", str(error))
        except Exception as error:  # whatever went wrong, the next frame is served
            self._health.failed("failure", first_line(error), traceback.format_exc())

    def _answer(self, image: Any, arrived: float, painters: NewestOnly) -> None:
        started, header, stamp = time.perf_counter(), image.header, seconds_of(image.header)
        frame = frame_from_message(image)
        decoded = time.perf_counter()
        self._lifter.settings = self._depth_settings
        dropped_before, self._dropped = self._dropped, self._health.total("dropped")
        is_dropping = self._dropped > dropped_before
        result = self._shared.pipeline(frame, stamp, self._name, header=header, dropping_frames=is_dropping)
        estimated = time.perf_counter()
        self.outputs.publish_results(result, header)
        if self._shared.bodies or self.outputs.has_viewers:
            painters.offer(self._name, partial(self._guarded, partial(self._paint, result, frame, header)))

        published = time.perf_counter()
        milliseconds = {
            "decode_ms": 1000 * (decoded - started),
            **{f"{stage}_ms": spent for stage, spent in result.milliseconds.items()},
            "publish_ms": 1000 * (published - estimated),
            "latency_ms": 1000 * (published - arrived),
            "result_age_ms": self._shared.node.get_clock().now().nanoseconds / 1e6 - 1000 * stamp,
        }
        self._judge(result, milliseconds, stamp)

    def _paint(self, result: Result, frame: HostFrame, header: Any) -> None:
        if self._shared.bodies:
            self._shared.bodies.publish(self._name, result, frame, header)
        self.outputs.publish_views(result, frame, header, self._lifter.lens_or_guess(result.size))

    def _judge(self, result: Result, milliseconds: dict[str, float], stamp: float) -> None:
        people = {
            "people": len(result.poses),
            "people_waiting": int((result.ages > LONGEST_TURN).sum()),
            "people_left_out": result.left_out,
            "people_without_3d": len(self._lifter.unplaced),
        }
        self._health.processed(milliseconds | people, stamp)
        self._why_no_3d = next(iter(self._lifter.unplaced.values()), self._why_no_3d)
        if self._lifter.problem:
            self._health.complain("no 3D", self._lifter.problem)
        if result.left_out:
            self._health.complain("crowd", "there are more people than max_people, and the least sure are left out")
        elif people["people_waiting"]:
            self._health.complain("crowd", "people wait long for their turn: raise reads_per_frame or frame_budget")

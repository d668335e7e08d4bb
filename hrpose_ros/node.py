"""The pose node: camera images in; poses, regions, markers and diagnostics out."""

from __future__ import annotations

import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from hrpose_core.depth.settings import DepthSettings
from hrpose_core.engines import release_memory
from hrpose_core.errors import HrposeError, first_line
from hrpose_core.pipeline import PosePipeline
from hrpose_core.settings import Settings
from hrpose_core.wire.topics import TF_TYPE
from hrpose_ros.camera import Camera, Shared
from hrpose_ros.interfaces import require
from hrpose_ros.parameters import Parameters
from hrpose_ros.process import NOTICE_SECONDS, run_process
from hrpose_ros.settings import NodeSettings
from hrpose_ros.tf_listener import TfListener
from hrpose_ros.worker import NewestOnly

if TYPE_CHECKING:
    from hrpose_ros.ros4hri import Bodies

NAME = "hrpose"
REFRESH_SECONDS, REPORT_SECONDS = 0.25, 1.0
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PoseNode(LifecycleNode):
    """Configured, it holds the model and its publishers; active, it subscribes. Spin it on a single thread."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__(NAME, automatically_declare_parameters_from_overrides=True, **node_options)
        self._pipeline: PosePipeline | None = None
        self._cameras: list[Camera] = []
        self._workers: list[NewestOnly] = []
        self._tf = TfListener(self, is_needed=False)
        self._bodies: Bodies | None = None
        self.parameters = Parameters(self, Settings, DepthSettings, NodeSettings)
        self.parameters.on_change(self._apply)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self.create_timer(REFRESH_SECONDS, self._refresh, clock=steady)
        self.create_timer(REPORT_SECONDS, self._report, clock=steady)
        service = next(service for service in self.services if service.srv_type is ChangeState)
        service.callback = partial(self._change_state, service.callback)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings, depth_settings = self.parameters[NodeSettings], self.parameters[DepthSettings]
        try:
            needs_tf = [name for name in ("target_frame", "floor_frame") if getattr(depth_settings, name)]
            for name in needs_tf:
                require(TF_TYPE, name)
            self._tf, self._bodies = TfListener(self, bool(needs_tf)), self._ros4hri() if settings.ros4hri else None
            self._pipeline = pipeline = PosePipeline(**self.parameters.given(Settings), **self.parameters.by_camera)
            shared = Shared(self, pipeline, self._tf.buffer, self._bodies)
            self._cameras = [Camera(name, shared, settings, depth_settings) for name in settings.cameras or [""]]
        except Exception as error:  # rclpy would swallow it
            self.get_logger().fatal(str(error) if isinstance(error, HrposeError) else traceback.format_exc())
            return FAILURE
        self.get_logger().info(pipeline.estimator.description)
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        # Views have a thread of their own, so that drawing them never delays a pose.
        self._workers = [NewestOnly("hrpose poses"), NewestOnly("hrpose views")]
        self._tf.refresh()
        for camera in self._cameras:
            camera.open(*self._workers)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        for camera in self._cameras:
            camera.inputs.close()
        self._tf.close()
        while self._workers:
            self._workers.pop(0).close()
        if self._bodies:
            self._bodies.forget()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        while self._cameras:
            self._cameras.pop().outputs.destroy()
        if self._bodies:
            self._bodies.destroy()
        self._pipeline = self._bodies = None
        release_memory()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup()
        super().destroy_node()

    def _ros4hri(self) -> Bodies:
        for message_type in ("hri_msgs/msg/IdsList", TF_TYPE):
            require(message_type, "ros4hri")
        from hrpose_ros.ros4hri import Bodies

        return Bodies(self)

    def _change_state(
        self, change: Callable[..., ChangeState.Response], request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        """On Humble and Jazzy, rclpy lets an impossible transition raise out of the spin, which would end the node."""
        try:
            return change(request, response)
        except RuntimeError as error:  # RCLError, which rclpy does not export
            self.get_logger().error(first_line(error))
            response.success = False
            return response

    def _apply(self, changes: dict[str, Any]) -> None:
        if self._pipeline:
            self._pipeline.change(
                **{name: changes[name] for name in changes if name in Settings.names() or "." in name}
            )
        for camera in self._cameras:
            camera.change(
                NodeSettings.pick(self.parameters.given(NodeSettings) | changes),
                DepthSettings.pick(self.parameters.given(DepthSettings) | changes),
            )

    def _refresh(self) -> None:
        if self._workers:
            self._tf.refresh()
            for camera in self._cameras:
                camera.inputs.refresh()

    def _report(self) -> None:
        if self._workers:
            report = DiagnosticArray(status=[camera.status() for camera in self._cameras])
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)


def _spin(stop: threading.Event) -> int:
    node, executor = PoseNode(), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        autostart = node.parameters[NodeSettings].autostart
        if autostart and not (node.trigger_configure() == SUCCESS and node.trigger_activate() == SUCCESS):
            return 1
        while not stop.is_set():
            executor.spin_once(NOTICE_SECONDS)
        return 0
    finally:
        node.destroy_node()


def main() -> int:
    return run_process(NAME, _spin)


if __name__ == "__main__":
    sys.exit(main())

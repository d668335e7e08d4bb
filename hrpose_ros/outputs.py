"""One camera's result topics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from hrpose_core.depth.lens import Lens
from hrpose_core.imaging.drawing import draw_heatmap, draw_overlay
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Result
from hrpose_core.wire.cdr import serialise
from hrpose_core.wire.markers import MARKERS_TYPE, markers_message
from hrpose_core.wire.result_topics import RESULT_TYPES, result_messages
from hrpose_core.wire.topics import RAW_TYPE
from hrpose_ros.interfaces import install_advice, is_installed, message_class
from hrpose_ros.messages import header_message, image_message
from hrpose_ros.parameters import qos_overrides
from hrpose_ros.settings import NodeSettings

RESULT_DEPTH, DEBUG_DEPTH = 5, 1
_PICTURES = {"debug/overlay": draw_overlay, "debug/heatmap": draw_heatmap}
_DETECTION_TYPES = {
    "detections": "vision_msgs/msg/Detection2DArray",
    "detections_3d": "vision_msgs/msg/Detection3DArray",
}


class Outputs:
    def __init__(self, node: Node, prefix: str, settings: NodeSettings) -> None:
        self._node, self._prefix, self._settings = node, prefix, settings
        types = RESULT_TYPES | {"markers": MARKERS_TYPE} | dict.fromkeys(_PICTURES, RAW_TYPE)
        self._detections: dict[str, Callable[[Result, Any], Any]] = {}
        if is_installed(_DETECTION_TYPES["detections"]):
            from hrpose_ros.detections import detections_2d, detections_3d

            self._detections = {"detections": detections_2d, "detections_3d": detections_3d}
            types |= _DETECTION_TYPES
        self._publishers: dict[str, Any] = {
            topic: node.create_publisher(
                message_class(kind),
                prefix + topic,
                DEBUG_DEPTH if topic in _PICTURES else RESULT_DEPTH,
                qos_overriding_options=qos_overrides(node, prefix + topic),
            )
            for topic, kind in types.items()
        }

    @property
    def has_viewers(self) -> bool:
        return any(map(self._is_wanted, ("markers", *_PICTURES)))

    def publish_results(self, result: Result, header: Any) -> None:
        for topic, serialised in result_messages(result, header):
            self._publishers[topic].publish(serialised)
        for topic, build in self._detections.items():
            if self._is_wanted(topic):
                self._publishers[topic].publish(build(result, header))

    def publish_views(self, result: Result, frame: HostFrame, header: Any, lens: Lens) -> None:
        """Markers and debug images, each made only while someone subscribes."""
        if self._is_wanted("markers"):
            markers = markers_message(result, header, lens, self._settings.marker_distance)
            self._publishers["markers"].publish(serialise(markers))
        for topic, draw in _PICTURES.items():
            if self._is_wanted(topic):
                picture = draw(frame, result, self._settings.debug_size)
                self._publishers[topic].publish(image_message(picture, header_message(header)))

    def why_unanswered(self) -> str:
        """Empty unless someone subscribes to a topic that cannot be published here."""
        for topic, kind in _DETECTION_TYPES.items():
            name = self._node.resolve_topic_name(self._prefix + topic)
            if topic not in self._publishers and self._node.count_subscribers(name):
                return f"{name} needs {install_advice(kind)}"
        return ""

    def destroy(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _is_wanted(self, topic: str) -> bool:
        return self._publishers[topic].get_subscription_count() > 0

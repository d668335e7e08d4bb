"""One camera's result topics."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2, RegionOfInterest
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from hrpose_core.depth.lifter import Lifter
from hrpose_core.errors import DepthError
from hrpose_core.imaging.drawing import draw_heatmap, draw_overlay
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Result
from hrpose_ros import messages
from hrpose_ros.markers import markers_message, usual_lens
from hrpose_ros.parameters import qos_overrides
from hrpose_ros.settings import NodeSettings

RESULT_DEPTH, DEBUG_DEPTH = 5, 1
_RESULTS = {
    "keypoints": (PointCloud2, messages.keypoints_message),
    "tracks": (PointCloud2, messages.tracks_message),
    "people": (PoseArray, messages.people_message),
    "poses": (PoseArray, messages.poses_message),
    "roi": (RegionOfInterest, messages.roi_message),
    "regions": (PointCloud2, messages.regions_message),
}
_PICTURES = {"debug/overlay": draw_overlay, "debug/heatmap": draw_heatmap}


class Outputs:
    def __init__(self, node: Node, prefix: str, settings: NodeSettings) -> None:
        self._node, self._settings = node, settings
        kinds = {topic: (kind, RESULT_DEPTH) for topic, (kind, _) in _RESULTS.items()}
        kinds |= {"markers": (MarkerArray, RESULT_DEPTH)} | dict.fromkeys(_PICTURES, (Image, DEBUG_DEPTH))
        self._publishers: dict[str, Any] = {
            topic: node.create_publisher(
                kind, prefix + topic, depth, qos_overriding_options=qos_overrides(node, prefix + topic)
            )
            for topic, (kind, depth) in kinds.items()
        }

    @property
    def is_watched(self) -> bool:
        return any(map(self._is_wanted, ("markers", *_PICTURES)))

    def publish_results(self, result: Result, header: Header) -> None:
        for topic, (_, build) in _RESULTS.items():
            self._publishers[topic].publish(build(result, header))

    def publish_views(self, result: Result, frame: HostFrame, header: Header, lifter: Lifter) -> None:
        """Markers and debug images, each made only while someone subscribes."""
        if self._is_wanted("markers"):
            try:
                lens = lifter.lens(result.size)
            except DepthError:
                lens = usual_lens(result.size)
            self._publishers["markers"].publish(markers_message(result, header, lens, self._settings.marker_distance))
        for topic, draw in _PICTURES.items():
            if self._is_wanted(topic):
                picture = draw(frame, result, self._settings.debug_size)
                self._publishers[topic].publish(messages.image_message(picture, header))

    def destroy(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _is_wanted(self, topic: str) -> bool:
        return self._publishers[topic].get_subscription_count() > 0

"""The node's result topics."""

from __future__ import annotations

from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, RegionOfInterest
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from hrpose_core.drawing import draw_heatmap, draw_overlay
from hrpose_core.frame import HostFrame
from hrpose_core.results import Result
from hrpose_ros import messages
from hrpose_ros.markers import markers_message
from hrpose_ros.settings import NodeSettings

RESULT_DEPTH, DEBUG_DEPTH = 5, 1


class Outputs:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self._settings = settings
        self._results = [
            (node.create_publisher(kind, topic, RESULT_DEPTH), build)
            for topic, kind, build in (
                ("~/keypoints", PointCloud2, messages.keypoints_message),
                ("~/poses", PoseArray, messages.poses_message),
                ("~/roi", RegionOfInterest, messages.roi_message),
                ("~/regions", PointCloud2, messages.regions_message),
            )
        ]
        self._markers = node.create_publisher(MarkerArray, "~/markers", RESULT_DEPTH)
        self._pictures = [
            (node.create_publisher(Image, topic, DEBUG_DEPTH), draw)
            for topic, draw in (("~/debug/overlay", draw_overlay), ("~/debug/heatmap", draw_heatmap))
        ]

    def publish_results(self, result: Result, header: Header) -> None:
        for publisher, build in self._results:
            publisher.publish(build(result, header))

    def publish_views(self, result: Result, frame: HostFrame, header: Header, info: CameraInfo | None) -> None:
        """Markers and debug images, each made only while someone subscribes."""
        if self._markers.get_subscription_count():
            self._markers.publish(markers_message(result, header, info, self._settings.marker_distance))
        for publisher, draw in self._pictures:
            if publisher.get_subscription_count():
                publisher.publish(messages.image_message(draw(frame, result, self._settings.debug_size), header))

"""The subscription to a camera, which follows the kind of image and the reliability that the camera offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hrpose_core.sources.topics import COMPRESSED_IMAGE, IMAGE, camera_info_beside, compressed_twin
from hrpose_ros.settings import NodeSettings


class Link(NamedTuple):
    topic: str
    message_type: str
    reliable: bool

    @property
    def reliability(self) -> str:
        return "reliable" if self.reliable else "best_effort"


class Camera:
    def __init__(self, node: Node, settings: NodeSettings, on_image: Callable[[Any], None]) -> None:
        self._node, self._settings, self._on_image = node, settings, on_image
        topic = node.resolve_topic_name("image")
        self._options = [(compressed_twin(topic), COMPRESSED_IMAGE), (topic, COMPRESSED_IMAGE)]
        if not settings.compressed:
            self._options.insert(0, (topic, IMAGE))
        # Subscribe before any camera is seen: bridges and lazy drivers wait for that.
        self.link = self._offered() or Link(*self._options[0], settings.reliability != "best_effort")
        self._subscription = self._subscribe()

        self.info: CameraInfo | None = None
        remapped = node.resolve_topic_name("camera_info") != node.resolve_topic_name("camera_info", only_expand=True)
        info_topic = "camera_info" if remapped else camera_info_beside(topic)
        node.create_subscription(CameraInfo, info_topic, self._keep_info, qos_profile_sensor_data)

    def follow(self) -> None:
        """Call now and then: Humble has no event for a publisher that appears."""
        offered = self._offered()
        if offered and offered != self.link:
            self._node.destroy_subscription(self._subscription)
            self.link = offered
            self._subscription = self._subscribe()

    def why_silent(self) -> str:
        topic = self.link.topic
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            return f"nothing publishes {topic}"
        if all(publisher.topic_type != self.link.message_type for publisher in publishers):
            return f"{topic} carries {publishers[0].topic_type}, not {self.link.message_type}"
        if self.link.reliable and not all(map(_is_reliable, publishers)):
            return f"{topic} is best effort, which a reliable subscription cannot receive; set reliability to auto"
        return f"{topic} has a publisher, but no images arrive; if it is sending, DDS may be losing large frames"

    def _offered(self) -> Link | None:
        for topic, message_type in self._options:
            publishers = [p for p in self._node.get_publishers_info_by_topic(topic) if p.topic_type == message_type]
            if publishers:
                asked = self._settings.reliability
                return Link(
                    topic, message_type, all(map(_is_reliable, publishers)) if asked == "auto" else asked == "reliable"
                )
        return None

    def _subscribe(self) -> Subscription:
        topic, message_type, reliable = self.link
        self._node.get_logger().info(f"listening to {topic} ({self.link.reliability})")
        return self._node.create_subscription(
            Image if message_type == IMAGE else CompressedImage,
            topic,
            self._on_image,
            QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),  # `follow` mends what they warn of
        )

    def _keep_info(self, info: CameraInfo) -> None:
        self.info = info


def _is_reliable(publisher: Any) -> bool:
    return publisher.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT

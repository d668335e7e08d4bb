"""One camera's subscriptions: images, depth and their calibrations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

from hrpose_core.errors import FrameError
from hrpose_core.wire.topics import CAMERA_INFO, DEPTH, DEPTH_INFO, IMAGE, camera_info_beside
from hrpose_ros.settings import NodeSettings
from hrpose_ros.subscription import ImageSubscription


class Inputs:
    """Use it from the executor's thread only."""

    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, prefix
        self.topics = {role: node.resolve_topic_name(prefix + role) for role in (IMAGE, DEPTH)}
        for role, image in ((CAMERA_INFO, IMAGE), (DEPTH_INFO, DEPTH)):
            self.topics[role] = self._remapped(role) or camera_info_beside(self.topics[image])
        if self.topics[DEPTH_INFO] == self.topics[CAMERA_INFO]:
            self.topics[DEPTH_INFO] = node.resolve_topic_name(prefix + DEPTH_INFO)
        self.images: dict[str, ImageSubscription] = {}
        self._infos: list[Any] = []
        self._unlatched: dict[str, Callable[[Any], None]] = {}

    def open(
        self, settings: NodeSettings, take: Callable[[str, Any], None], refuse: Callable[[FrameError], None]
    ) -> None:
        """`take` gets each message with its role."""
        for role in (IMAGE, DEPTH):
            self.images[role] = ImageSubscription(
                self._node, self.topics[role], role, settings, partial(take, role), refuse
            )
        self._unlatched = {self.topics[role]: partial(take, role) for role in (DEPTH_INFO, CAMERA_INFO)}
        for topic, take_info in self._unlatched.items():
            self._infos.append(self._node.create_subscription(CameraInfo, topic, take_info, qos_profile_sensor_data))

    def refresh(self) -> None:
        """A calibration that was latched before the node started needs a subscription that asks for the past."""
        for subscription in self.images.values():
            subscription.refresh()
        for topic in list(self._unlatched):
            offers = (publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic))
            if latched := next((qos for qos in offers if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL), None):
                qos = QoSProfile(depth=1, durability=latched.durability, reliability=latched.reliability)
                self._infos.append(self._node.create_subscription(CameraInfo, topic, self._unlatched.pop(topic), qos))

    def close(self) -> None:
        self._unlatched = {}
        while self.images:
            self.images.popitem()[1].close()
        while self._infos:
            self._node.destroy_subscription(self._infos.pop())

    @property
    def depth_is_wanted(self) -> bool:
        return bool(self._remapped(DEPTH) or self._node.count_publishers(self.images[DEPTH].link.topic))

    def _remapped(self, role: str) -> str | None:
        topic = self._node.resolve_topic_name(self._prefix + role)
        return None if topic == self._node.resolve_topic_name(self._prefix + role, only_expand=True) else topic

"""A subscription to images that follows the kind and the reliability that their publisher offers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import CompressedImage, Image

from hrpose_core.wire.cdr import deserialise
from hrpose_core.wire.topics import COMPRESSED_TYPE, IMAGE, RAW_TYPE, compressed_twin
from hrpose_ros.dds import LARGE_FRAMES_ADVICE
from hrpose_ros.parameters import qos_overrides
from hrpose_ros.settings import NodeSettings

MESSAGE_CLASSES = {RAW_TYPE: Image, COMPRESSED_TYPE: CompressedImage}
Load = Callable[[], Any]
"""Gives a message that has arrived, or raises FrameError."""


class Link(NamedTuple):
    topic: str
    message_type: str
    reliable: bool

    @property
    def reliability(self) -> str:
        return "reliable" if self.reliable else "best_effort"


class ImageSubscription:
    """`topic` is a full name. Use it from the executor's thread only: rclpy cannot destroy a subscription otherwise."""

    def __init__(self, node: Node, topic: str, role: str, settings: NodeSettings, take: Callable[[Load], None]) -> None:
        self._node, self._role, self._reliability, self._take = node, role, settings.reliability, take
        raw = [(topic, RAW_TYPE)]
        compressed = [(compressed_twin(topic, role), COMPRESSED_TYPE), (topic, COMPRESSED_TYPE)]
        self._options = compressed + raw * (role != IMAGE) if settings.compressed else raw + compressed
        # Subscribe before any camera is seen: bridges and lazy drivers wait for that.
        self._listen(self._offered() or Link(*self._options[0], settings.reliability != "best_effort"))

    def follow(self) -> None:
        """Call now and then: Humble has no event for a publisher that appears."""
        offered = self._offered()
        if offered and offered != self.link:
            self.close()
            self._listen(offered)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def why_silent(self) -> str:
        topic = f"{self.link.topic} ({self.link.reliability})"
        publishers = self._node.get_publishers_info_by_topic(self.link.topic)
        if not publishers:
            types = dict(self._node.get_topic_names_and_types())
            images = [name for name in types if set(types[name]) & set(MESSAGE_CLASSES) and "/debug/" not in name]
            offers = ", ".join(name for name in images if self._node.count_publishers(name))
            advice = f"set {self._role}:= to one of {offers}" if offers else "start the camera, and check ROS_DOMAIN_ID"
            return f"nothing publishes {topic}; {advice}"
        if all(publisher.topic_type != self.link.message_type for publisher in publishers):
            return f"{topic} carries {publishers[0].topic_type}, not {self.link.message_type}"
        if self.link.reliable and not all(map(_is_reliable, publishers)):
            return f"the publisher of {topic} is best effort, which cannot match; set reliability to auto"
        return f"{topic} has a publisher, but nothing arrives; if it is sending, {LARGE_FRAMES_ADVICE}"

    def _offered(self) -> Link | None:
        for topic, message_type in self._options:
            publishers = [p for p in self._node.get_publishers_info_by_topic(topic) if p.topic_type == message_type]
            if publishers:
                offered = all(map(_is_reliable, publishers))
                return Link(topic, message_type, {"auto": offered, "reliable": True}.get(self._reliability, False))
        return None

    def _listen(self, link: Link) -> None:
        if self._role == IMAGE:
            self._node.get_logger().info(f"listening to {link.topic} ({link.reliability})")
        self.link = link
        self._subscription = self._subscribe()

    def _subscribe(self) -> Subscription:
        topic, message_type, reliable = self.link
        return self._node.create_subscription(
            MESSAGE_CLASSES[message_type],
            topic,
            self._receive,
            QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),  # `follow` mends what they warn of
            qos_overriding_options=qos_overrides(self._node, topic),
            raw=True,  # see `_receive`
        )

    def _receive(self, serialised: bytes) -> None:
        """Fast DDS leaves an empty entry in a reliable subscription that joins in the middle of a frame.

        Taking that as a message never returns, and holds the GIL. Taken as bytes it is empty, again and again.
        """
        if serialised:
            self._take(partial(deserialise, serialised, self.link.message_type))
        else:
            self.close()
            self._subscription = self._subscribe()


def _is_reliable(publisher: Any) -> bool:
    return publisher.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT

"""A subscription to images that adapts to the kind and the reliability that their publisher offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from hrpose_core.errors import FrameError
from hrpose_core.wire.cdr import deserialise
from hrpose_core.wire.topics import IMAGE, IMAGE_TYPES, RAW_TYPE, TRANSPORTS, raw_twin
from hrpose_core.wire.video_packets import PacketDecoder
from hrpose_ros.dds import LARGE_FRAMES_ADVICE
from hrpose_ros.interfaces import install_advice, is_installed, message_class
from hrpose_ros.parameters import qos_overrides
from hrpose_ros.settings import NodeSettings

COMPRESSED_QUEUE = 30
"""A lost video packet spoils the pictures up to the next key frame, so packets may queue. Raw frames never do."""


class Link(NamedTuple):
    topic: str
    message_type: str
    reliable: bool

    @property
    def reliability(self) -> str:
        return "reliable" if self.reliable else "best_effort"


class ImageSubscription:
    """`topic` is a full name. Use it from the executor's thread only: rclpy cannot destroy a subscription otherwise."""

    def __init__(
        self,
        node: Node,
        topic: str,
        role: str,
        settings: NodeSettings,
        take: Callable[[Any], None],
        refuse: Callable[[FrameError], None],
    ) -> None:
        self._node, self._role, self._reliability = node, role, settings.reliability
        self._take, self._refuse = take, refuse
        raw = [(topic, RAW_TYPE)]
        twins = [(raw_twin(topic) + suffix, kind) for suffix, kind in TRANSPORTS[role].items()]
        named = [(topic, kind) for kind in TRANSPORTS[role].values()]
        compressed = twins + named if topic == raw_twin(topic) else named + twins
        self._options = raw + compressed
        if settings.compressed:
            self._options = compressed if role == IMAGE else compressed + raw
        # Subscribe before any camera is seen: bridges and lazy drivers wait for that.
        self._listen(self._offered() or Link(*self._options[0], settings.reliability != "best_effort"))

    def refresh(self) -> None:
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
        for name, kind in self._options:
            if not is_installed(kind) and self._publishers(name, kind):
                return f"{name} needs {install_advice(kind)}"
        if not publishers:
            types = dict(self._node.get_topic_names_and_types())
            images = [name for name in types if set(types[name]) & set(IMAGE_TYPES) and "/debug/" not in name]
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
            if is_installed(message_type) and (publishers := self._publishers(topic, message_type)):
                offered = all(map(_is_reliable, publishers))
                return Link(topic, message_type, {"auto": offered, "reliable": True}.get(self._reliability, False))
        return None

    def _publishers(self, topic: str, message_type: str) -> list[Any]:
        return [each for each in self._node.get_publishers_info_by_topic(topic) if each.topic_type == message_type]

    def _listen(self, link: Link) -> None:
        if self._role == IMAGE:
            self._node.get_logger().info(f"listening to {link.topic} ({link.reliability})")
        self.link, self._decoder = link, PacketDecoder()
        self._subscription = self._subscribe()

    def _subscribe(self) -> Subscription:
        topic, message_type, reliable = self.link
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        return self._node.create_subscription(
            message_class(message_type),
            topic,
            self._receive,
            QoSProfile(depth=1 if message_type == RAW_TYPE else COMPRESSED_QUEUE, reliability=reliability),
            # The default callbacks would warn of a mismatch that `refresh` is about to mend.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            qos_overriding_options=qos_overrides(self._node, topic),
            raw=True,  # see `_receive`
        )

    def _receive(self, serialised: bytes) -> None:
        """Fast DDS leaves an empty entry in a reliable subscription that joins in the middle of a frame.

        Taking that as a message never returns, and holds the GIL. Taken as bytes it is empty, again and again.
        """
        if not serialised:
            self.close()
            self._subscription = self._subscribe()
            return
        try:
            images = self._decoder(deserialise(serialised, self.link.message_type))
        except FrameError as error:
            self._refuse(error)
            return
        for image in images:
            self._take(image)


def _is_reliable(publisher: Any) -> bool:
    return publisher.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT

"""Fills a TransformBuffer from /tf and /tf_static."""

from __future__ import annotations

from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from hrpose_core.depth.transforms import TransformBuffer
from hrpose_core.wire.topics import TF_TYPE
from hrpose_ros.interfaces import is_installed, message_class

TF_QOS = QoSProfile(depth=100)
LATCHED_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TfListener:
    """A robot sends hundreds of transforms a second, so it listens only once they are needed."""

    def __init__(self, node: Node, is_needed: bool) -> None:
        self.buffer, self._node, self._is_needed = TransformBuffer(), node, is_needed
        self._subscriptions: list[Any] = []

    def refresh(self) -> None:
        if self._subscriptions or not (self._is_needed or self.buffer.was_asked) or not is_installed(TF_TYPE):
            return
        for topic, is_static, qos in (("/tf", False, TF_QOS), ("/tf_static", True, LATCHED_QOS)):
            take = partial(self.buffer.add, is_static=is_static)
            self._subscriptions.append(self._node.create_subscription(message_class(TF_TYPE), topic, take, qos))

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

"""Publishes a video or a bag as a camera would, for the replay node and the live benchmark."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from hrpose_core.errors import InputError
from hrpose_core.sources.bags import Bag
from hrpose_core.sources.protocols import Source
from hrpose_core.wire.cdr import header_at, restamped, serialise
from hrpose_core.wire.topics import (
    CAMERA_INFO,
    DEPTH,
    DEPTH_INFO,
    IMAGE,
    RAW_TYPE,
    TF,
    TF_STATIC,
    nanoseconds_of,
    transport_topic,
)
from hrpose_ros.diagnostics import LOG_SECONDS
from hrpose_ros.interfaces import message_class
from hrpose_ros.playlist import Cue, Playlist
from hrpose_ros.subscription import COMPRESSED_QUEUE
from hrpose_ros.tf_listener import LATCHED_QOS, TF_QOS

QUEUE = 2
LINGER = Duration(seconds=2)


@dataclass
class _Restamper:
    """Moves recorded stamps to the present. One shift serves for long, so that an image and its depth stay a pair."""

    speed: float
    period: float
    recorded: int
    present: int
    newest: int = -1

    def __call__(self, stamp: int) -> int:
        return max(self.present + round((stamp - self.recorded) / self.speed), 0)

    def renew(self, stamp: int) -> None:
        """Renews the shift once it is off by half a frame, but never between an image and its depth."""
        if stamp > self.newest and abs(self(stamp) - (now := time.time_ns())) >= self.period / 2:
            self.recorded, self.present = stamp, now
        self.newest = max(self.newest, stamp)


class Player:
    """Its topics have the node's names: `image`, `camera_info`, `depth`, `depth_info`, `/tf` and `/tf_static`."""

    def __init__(self, node: Node, source: Source, frame_id: str, publish_clock: bool = False) -> None:
        if source.rate is None:
            raise InputError("only a video or a bag can be played, and not images")
        self.rate, self._has_stamps = source.rate, isinstance(source, Bag)
        self._playlist = Playlist(
            source, frame_id, partial(node.get_logger().warning, throttle_duration_sec=LOG_SECONDS)
        )
        self._publishers = {role: _publisher(node, role, kind) for role, kind in self._playlist.types.items()}
        self.images = self._publishers[IMAGE]
        self._ticks = node.create_publisher(Clock, "/clock", QUEUE) if publish_clock else None

    def play(self, speed: float, restamp: bool, sleep: Callable[[float], Any] = time.sleep) -> Iterator[int]:
        """Once through, yielding each image's stamp in nanoseconds just before it leaves.

        With `restamp`, and always for a video, stamps are the present.
        """
        restamp |= not self._has_stamps
        period, started, first = 1e9 / self.rate / speed, time.monotonic_ns(), None
        restamper = _Restamper(speed, period, 0, 0)
        for cue in self._playlist:
            first = cue.nanoseconds if first is None else first
            due = started + (cue.nanoseconds - first) / speed
            started += max(round(time.monotonic_ns() - due - period), 0)  # when late, lose time rather than burst
            while (left := due - time.monotonic_ns()) > 0:
                sleep(left / 1e9)
            if restamp:
                cue = _restamped(cue, restamper)
            if cue.role == IMAGE:
                if self._ticks:
                    self._ticks.publish(
                        Clock(clock=Time(nanoseconds=cue.stamp if restamp else cue.nanoseconds).to_msg())
                    )
                yield cue.stamp
            self._publishers[cue.role].publish(serialise(cue.message) if cue.role in (TF, TF_STATIC) else cue.message)
        time.sleep(period / 1e9)

    def linger(self) -> None:
        self.images.wait_for_all_acked(LINGER)


def _publisher(node: Node, role: str, message_type: str) -> Any:
    kind = message_class(message_type)
    if role in (TF, TF_STATIC):
        return node.create_publisher(kind, f"/{role}", TF_QOS if role == TF else LATCHED_QOS)
    if role in (CAMERA_INFO, DEPTH_INFO):
        return node.create_publisher(kind, role, LATCHED_QOS)
    if message_type == RAW_TYPE:
        return node.create_publisher(kind, role, QUEUE)
    return node.create_publisher(
        kind, transport_topic(node.resolve_topic_name(role), role, message_type), COMPRESSED_QUEUE
    )


def _restamped(cue: Cue, restamper: _Restamper) -> Cue:
    if cue.role in (TF, TF_STATIC):
        for transform in cue.message.transforms:
            transform.header = header_at(restamper(nanoseconds_of(transform.header)), transform.header.frame_id)
        return cue
    if cue.role in (IMAGE, DEPTH):
        restamper.renew(cue.stamp)
    stamp = restamper(cue.stamp)
    if isinstance(cue.message, bytes):
        return cue._replace(stamp=stamp, message=restamped(cue.message, stamp))
    cue.message.header.stamp = Time(nanoseconds=stamp).to_msg()
    return cue._replace(stamp=stamp)

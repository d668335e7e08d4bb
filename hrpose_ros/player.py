"""Publishes a video or a bag as a camera would, for the replay node and the live benchmark."""

from __future__ import annotations

import struct
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from hrpose_core.errors import FrameError, InputError
from hrpose_core.sources.bags import Bag
from hrpose_core.sources.protocols import Source
from hrpose_core.wire.topics import COMPRESSED_TYPE, IMAGE, RAW_TYPE, compressed_twin, nanoseconds_of
from hrpose_ros.diagnostics import LOG_SECONDS
from hrpose_ros.messages import image_message
from hrpose_ros.subscription import MESSAGE_CLASSES

QUEUE = 2
LINGER = Duration(seconds=2)
_STAMP = struct.Struct("<iI")
_STAMP_OFFSET = 4  # every message here starts with its header, after CDR's own four bytes


class Player:
    """Its topics have the node's names: `image`, `camera_info`, `depth` and `depth_info`."""

    def __init__(self, node: Node, source: Source, frame_id: str, publish_clock: bool = False) -> None:
        if source.rate is None:
            raise InputError("only a video or a bag can be played, and not images")
        self._source, self._frame_id, self.rate = source, frame_id, source.rate
        self._logger, self._publishers = node.get_logger(), {}
        for role, message_type in (source.types if isinstance(source, Bag) else {IMAGE: RAW_TYPE}).items():
            topic = compressed_twin(node.resolve_topic_name(role), role) if message_type == COMPRESSED_TYPE else role
            self._publishers[role] = node.create_publisher(MESSAGE_CLASSES.get(message_type, CameraInfo), topic, QUEUE)
        self.images = self._publishers[IMAGE]
        self._ticks = node.create_publisher(Clock, "/clock", QUEUE) if publish_clock else None

    def play(self, speed: float, restamp: bool, sleep: Callable[[float], Any] = time.sleep) -> Iterator[int]:
        """Once through, yielding each image's stamp in nanoseconds just before it leaves.

        With `restamp`, and always for a video, stamps are the present; an image and its depth keep one stamp.
        """
        restamp |= not isinstance(self._source, Bag)
        period, started, first, shift = 1e9 / self.rate / speed, time.monotonic_ns(), None, None
        for role, recorded, stamp, message in self._recording():
            first = recorded if first is None else first
            due = started + (recorded - first) / speed
            started += max(round(time.monotonic_ns() - due - period), 0)  # when late, lose time rather than burst
            while (left := due - time.monotonic_ns()) > 0:
                sleep(left / 1e9)
            if restamp:
                if shift is None or role == IMAGE:
                    shift = _renewed(shift, stamp, speed, period)
                stamp = shift[1] + round((stamp - shift[0]) / speed)
                message = _restamped(message, max(stamp, 0))
            if self._ticks and role == IMAGE:
                self._ticks.publish(Clock(clock=Time(nanoseconds=stamp if restamp else recorded).to_msg()))
            if role == IMAGE:
                yield stamp
            self._publishers[role].publish(message)
        time.sleep(period / 1e9)

    def linger(self) -> None:
        self.images.wait_for_all_acked(LINGER)

    def _recording(self) -> Iterator[tuple[str, int, int, Any]]:
        """Role, time of recording, stamp, and the message or its bytes."""
        if isinstance(self._source, Bag):
            for record in self._source.recording():
                yield record.role, record.nanoseconds, nanoseconds_of(record.message.header), bytes(record.serialised)
            return
        for shot in self._source:
            try:
                frame, nanoseconds = shot.load(), round(1e9 * shot.id / self.rate)
            except FrameError as error:
                self._logger.warning(f"skipping frame {shot.id}: {error}", throttle_duration_sec=LOG_SECONDS)
                continue
            image = image_message(frame.shrink(frame.size), Header(frame_id=self._frame_id))
            yield IMAGE, nanoseconds, nanoseconds, image


def _renewed(shift: tuple[int, int] | None, stamp: int, speed: float, period: float) -> tuple[int, int]:
    """A recorded stamp and the time that it stands for. It is kept while it stays true to within half a frame."""
    now = time.time_ns()
    if shift and abs(shift[1] + (stamp - shift[0]) / speed - now) < period / 2:
        return shift
    return stamp, now


def _restamped(message: Any, nanoseconds: int) -> Any:
    if not isinstance(message, bytes):
        message.header.stamp = Time(nanoseconds=nanoseconds).to_msg()
        return message
    rest = memoryview(message)[_STAMP_OFFSET + _STAMP.size :]
    return b"".join((message[:_STAMP_OFFSET], _STAMP.pack(*divmod(nanoseconds, 10**9)), rest))

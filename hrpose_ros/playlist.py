"""A video or a bag as the messages that a camera would send. Needs no running ROS."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hrpose_core.errors import FrameError
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.sources.bag_records import Record
from hrpose_core.sources.bags import Bag
from hrpose_core.sources.protocols import Source
from hrpose_core.wire.cdr import header_at, new_message, serialise
from hrpose_core.wire.topics import (
    CAMERA_INFO,
    DEPTH,
    DEPTH_INFO,
    IMAGE,
    INFO_TYPE,
    RAW_TYPE,
    TF,
    TF_STATIC,
    TF_TYPE,
    is_rectified,
    nanoseconds_of,
)
from hrpose_core.wire.video_packets import PacketDecoder
from hrpose_ros.interfaces import is_installed
from hrpose_ros.messages import header_message, image_message


class Cue(NamedTuple):
    role: str
    nanoseconds: int
    """When it was recorded."""
    stamp: int
    message: Any
    """Serialised, or else rclpy's Image or rosbags' TFMessage."""


class Playlist:
    def __init__(self, source: Source, frame_id: str, warn: Callable[[str], Any]) -> None:
        self._source, self._frame_id, self._warn = source, frame_id, warn
        self.types = {IMAGE: RAW_TYPE}
        """By role, the types of message that it gives."""
        if isinstance(source, Bag):
            self.types = {role: kind for role, kind in source.types.items() if is_installed(kind)}
            self.types.setdefault(IMAGE, RAW_TYPE)  # video packets that cannot be sent here are decoded
            if DEPTH in self.types and CAMERA_INFO in self.types:
                self.types[DEPTH_INFO] = INFO_TYPE
            if TF in source.types and TF not in self.types:
                warn("the bag's tf is not played, as tf2_msgs is not installed")

    def __iter__(self) -> Iterator[Cue]:
        return self._of_bag(self._source) if isinstance(self._source, Bag) else self._of_video()

    def _of_video(self) -> Iterator[Cue]:
        for shot in self._source:
            nanoseconds = round(1e9 * (shot.stamp or 0))
            yield from self._raw(shot.load, header_at(nanoseconds, self._frame_id), nanoseconds)

    def _raw(self, load: Callable[[], HostFrame], header: Any, recorded: int) -> Iterator[Cue]:
        try:
            frame = load()
        except FrameError as error:
            self._warn(f"skipping a frame: {error}")
            return
        yield Cue(
            IMAGE, recorded, nanoseconds_of(header), image_message(frame.shrink(frame.size), header_message(header))
        )

    def _of_bag(self, bag: Bag) -> Iterator[Cue]:
        """What holds from the start comes first. Of messages recorded at one moment, the image comes last."""
        decoder, is_first = PacketDecoder(), True
        records = bag.recording(*(role for role in self.types if role != TF_STATIC))
        for recorded, together in itertools.groupby(records, lambda record: record.nanoseconds):
            if is_first:
                yield from self._preamble(bag, recorded)
                is_first = False
            for record in sorted(together, key=lambda record: record.role == IMAGE):
                if not record.message:
                    self._warn(f"skipping a message of {bag.topics[record.role]}: it is cut short")
                elif record.role == TF:
                    yield Cue(TF, recorded, 0, record.message)
                elif record.role in (CAMERA_INFO, DEPTH_INFO):
                    yield from self._calibrations(bag, record)
                elif record.role == IMAGE and bag.types[IMAGE] != self.types[IMAGE]:
                    for image in decoder(record.message):
                        yield from self._raw(image.to_frame, image.header, recorded)
                else:
                    yield Cue(record.role, recorded, record.stamp, bytes(record.serialised))

    def _preamble(self, bag: Bag, start: int) -> Iterator[Cue]:
        for record in bag.first_infos:
            yield from self._calibrations(bag, replace(record, nanoseconds=start))
        if TF_STATIC in self.types:  # in one message, as a late subscriber may get only the last
            transforms = [each for record in bag.static_transforms() for each in record.message.transforms]
            yield Cue(TF_STATIC, start, 0, new_message(TF_TYPE, transforms=transforms))

    def _calibrations(self, bag: Bag, record: Record) -> Iterator[Cue]:
        """The bag's topic names do not reach the node, so the calibration itself must say what is rectified."""
        rectified = {CAMERA_INFO: is_rectified(bag.topics[IMAGE])}
        rectified[DEPTH_INFO] = is_rectified(bag.topics.get(DEPTH, ""), rectified[CAMERA_INFO])
        roles = [record.role]
        if (
            DEPTH_INFO in self.types
            and DEPTH_INFO not in bag.topics
            and rectified[CAMERA_INFO] != rectified[DEPTH_INFO]
        ):
            roles.append(DEPTH_INFO)
        for role in roles:
            info = _without_distortion(record.message) if rectified[role] else record.message
            yield Cue(role, record.nanoseconds, record.stamp, serialise(info))


def _without_distortion(info: Any) -> Any:
    k = np.reshape(info.p, (3, 4))[:, :3].ravel() if info.p[0] else info.k
    return replace(info, k=k, d=np.zeros(5), distortion_model="plumb_bob", r=np.eye(3).ravel())

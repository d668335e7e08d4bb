"""One camera of a bag, with its calibration, depth and tf. It is read without ROS, a message at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hrpose_core.errors import InputError
from hrpose_core.sources.bag_records import BagFiles, Record, records_in
from hrpose_core.sources.bag_topics import Offer, choose_topics
from hrpose_core.sources.protocols import USUAL_RATE, Shot, TopicChoice
from hrpose_core.wire.encodings import frame_from_message
from hrpose_core.wire.topics import (
    CAMERA_INFO,
    DEPTH,
    DEPTH_INFO,
    IMAGE,
    IMAGE_TYPES,
    INFO_TYPE,
    TF,
    TF_STATIC,
    TF_TYPE,
    nanoseconds_of,
    seconds_of,
)
from hrpose_core.wire.video_packets import PacketDecoder

SECOND = 10**9
RATE_FRAMES = 10
DEPTH_READ_AHEAD = 6
"""Depth images, in case they were recorded out of order among themselves."""
TF_READ_AHEAD = 2 * SECOND


class Bag:
    """Images, depth and tf each have a cursor of their own, so their order in the recording does not matter."""

    def __init__(self, path: Path, files: list[Path], choice: TopicChoice) -> None:
        self._files = BagFiles(path, files)
        with self._files.open() as reader:
            types = {name: str(info.msgtype) for name, info in reader.topics.items() if info.msgcount}
            counts = {name: reader.topics[name].msgcount for name in types}
            firsts = {
                name: next(_whole(records_in(reader, {"": name})), None)
                for name, kind in types.items()
                if kind in (*IMAGE_TYPES, INFO_TYPE)
            }
        offers = [Offer(name, types[name], counts[name], first.message) for name, first in firsts.items() if first]
        try:
            self.topics = choose_topics(offers, choice)
        except InputError as error:
            raise InputError(f"{path} has {error}") from None
        self.first_infos = [
            replace(first, role=role)
            for role, name in self._only(CAMERA_INFO, DEPTH_INFO).items()
            if (first := firsts[name])
        ]
        """They hold from the start, as a calibration may be sent only once, and late."""
        for role in (TF, TF_STATIC):  # a robot's namespace may stand before them
            if names := [name for name in types if name.rpartition("/")[2] == role and types[name] == TF_TYPE]:
                self.topics[role] = min(
                    names, key=lambda name: (not self.topics[IMAGE].startswith(name[: -len(role)]), -len(name))
                )
        self.types = {role: types[name] for role, name in self.topics.items()}
        self.count = counts[self.topics[IMAGE]]
        self.rate: float | None = _rate(self._files.records(self._only(IMAGE)))

    def __iter__(self) -> Iterator[Shot]:
        depths, transforms = _DepthCursor(self._files, self._only(DEPTH)), _whole(self._files.records(self._only(TF)))
        news = [(record.role, record.message) for record in (*self.first_infos, *self.static_transforms())]
        numbers, decoder, tf_until, recorded = itertools.count(), PacketDecoder(), -1, 0

        def shot(image: Any) -> Shot:
            companions, news[:] = [*news, *depths.nearest(nanoseconds_of(image.header), recorded)], []
            load = partial(frame_from_message, image)
            return Shot(next(numbers), load, stamp=seconds_of(image.header), header=image.header, companions=companions)

        for record in self._files.records(self._only(IMAGE, CAMERA_INFO, DEPTH_INFO)):
            recorded = record.nanoseconds
            while tf_until < recorded + TF_READ_AHEAD and (transform := next(transforms, None)):
                news.append((TF, transform.message))
                tf_until = transform.nanoseconds
            if record.role == IMAGE and not record.message:
                yield Shot.damaged(next(numbers), "its message is cut short")
            elif record.role == IMAGE:
                yield from map(shot, decoder(record.message))
            elif record.message:
                news.append((record.role, record.message))
        yield from map(shot, decoder.flush())

    def recording(self, *roles: str) -> Iterator[Record]:
        """The messages of these roles, as they were recorded."""
        return self._files.records(self._only(*roles))

    def static_transforms(self) -> list[Record]:
        return list(_whole(self.recording(TF_STATIC)))

    def _only(self, *roles: str) -> dict[str, str]:
        return {role: self.topics[role] for role in roles if role in self.topics}


class _DepthCursor:
    def __init__(self, files: BagFiles, topics: dict[str, str]) -> None:
        self._open = lambda start=None: _whole(files.records(topics, start))
        self._records, self._stamp = self._open(), 0
        self._near: list[Record] = []

    def nearest(self, stamp: int, recorded: int) -> list[tuple[str, Any]]:
        """For an image with this stamp and time of recording; empty in a bag without depth."""
        if stamp < self._stamp - SECOND:  # the stamps have started again, as in a simulation that was reset
            self._records = itertools.dropwhile(
                lambda depth: depth.stamp > stamp + SECOND, self._open(recorded - SECOND)
            )
            self._near = []
        self._stamp = stamp
        before = [depth for depth in self._near if depth.stamp < stamp]
        ahead = [depth for depth in self._near if depth.stamp >= stamp]
        while len(ahead) < DEPTH_READ_AHEAD and (depth := next(self._records, None)):
            if depth.stamp >= stamp:
                ahead.append(depth)
            elif ahead and depth.stamp < stamp - SECOND:  # of the next start, which will be read again
                break
            else:
                before = [min([*before, depth], key=lambda each: stamp - each.stamp)]
        self._near = sorted(before, key=lambda depth: depth.stamp)[-1:] + ahead
        nearest = min(self._near, key=lambda depth: abs(depth.stamp - stamp), default=None)
        return [(DEPTH, nearest.message)] if nearest else []


def _whole(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if record.message)


def _rate(images: Iterator[Record]) -> float:
    """The frame rate, from the camera's first frames: other topics may have been recorded for longer."""
    firsts = [(record.stamp, record.nanoseconds) for record in itertools.islice(_whole(images), RATE_FRAMES)]
    for times in zip(*firsts, strict=True):  # by their stamps, or failing that as recorded
        if 0 < (rate := (len(times) - 1) * SECOND / max(max(times) - min(times), 1)) <= 1000:
            return rate
    return USUAL_RATE

"""Bags of ROS 2 (sqlite3 or mcap) and of ROS 1, read without ROS, a message at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader

from hrpose_core.errors import InputError, first_line
from hrpose_core.sources.protocols import Shot
from hrpose_core.sources.videos import USUAL_RATE
from hrpose_core.wire.cdr import TYPES, deserialise
from hrpose_core.wire.encodings import frame_from_message, is_depth
from hrpose_core.wire.topics import (
    CAMERA_INFO,
    COMPRESSED_TYPE,
    DEPTH,
    DEPTH_INFO,
    IMAGE,
    INFO_TYPE,
    RAW_TYPE,
    camera_info_beside,
    raw_twin,
    seconds_of,
)

MOST_COMPANIONS = 24
_UNFINISHED_MCAP = "its end is missing, as after a killed recorder; `mcap recover` saves the rest"


@dataclass(frozen=True)
class Record:
    role: str
    nanoseconds: int
    """When it was recorded."""
    message: Any
    serialised: bytes


class Bag:
    """One camera of a bag, with its calibration and depth. `files` are a bag's folder, or its storage files."""

    def __init__(self, path: Path, files: list[Path], topic: str = "") -> None:
        self._path, self._files = path, files
        with self._open() as reader:
            types = {name: str(info.msgtype) for name, info in reader.topics.items() if info.msgcount}
            firsts = {name: _first(reader, name) for name in types if types[name] in (RAW_TYPE, COMPRESSED_TYPE)}
            camera = self._choose_camera(firsts, topic)
            topics = {IMAGE: camera, CAMERA_INFO: camera_info_beside(camera)}
            if depth := _choose_depth(firsts, camera):
                topics |= {DEPTH: depth, DEPTH_INFO: camera_info_beside(depth)}
            self.topics = {
                role: name for role, name in topics.items() if name in firsts or types.get(name) == INFO_TYPE
            }
            if self.topics.get(DEPTH_INFO) == self.topics.get(CAMERA_INFO):
                self.topics.pop(DEPTH_INFO, None)
            self.types = {role: types[name] for role, name in self.topics.items()}
            self.count = reader.topics[camera].msgcount
            rate = (self.count - 1) / max(reader.duration, 1) * 1e9
            self.rate: float | None = rate if 0 < rate <= 1000 else USUAL_RATE

    def __iter__(self) -> Iterator[Shot]:
        """An image is held back until the next, because its depth is often recorded just after it."""
        index, image, companions = 0, None, list[tuple[str, Any]]()
        for record in self.recording():
            if record.role != IMAGE:
                companions = [*companions[-MOST_COMPANIONS:], (record.role, record.message)]
                continue
            if image is not None:
                yield _shot(index, image, companions)
                index, companions = index + 1, []
            image = record.message
        if image is not None:
            yield _shot(index, image, companions)

    def recording(self) -> Iterator[Record]:
        roles = {name: role for role, name in self.topics.items()}
        with self._open() as reader:
            for connection, nanoseconds, data in reader.messages([c for c in reader.connections if c.topic in roles]):
                yield Record(roles[connection.topic], nanoseconds, *_unpack(reader, connection.msgtype, data))

    @contextlib.contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            with AnyReader(self._files, default_typestore=TYPES) as reader:
                yield reader
        except InputError:
            raise
        except Exception as error:  # each storage and compression library has errors of its own
            cause = _UNFINISHED_MCAP if "end magic" in str(error) else first_line(error)
            raise InputError(f"cannot read the bag {self._path}: {cause}") from error

    def _choose_camera(self, firsts: dict[str, Any], topic: str) -> str:
        if topic:
            cameras = [name for name in firsts if name.strip("/") == topic.strip("/")]
        else:
            cameras = _without_twins([name for name, message in firsts.items() if not is_depth(message)])
        if len(cameras) != 1:
            problem = "several cameras; choose a topic" if cameras else f"no camera {topic or 'topic'}"
            raise InputError(f"{self._path} has {problem}. Its image topics: {', '.join(firsts) or 'none'}")
        return cameras[0]


def _choose_depth(firsts: dict[str, Any], camera: str) -> str | None:
    """One that is aligned to the camera if there is any; another at least lets the log say what is wrong."""
    depths = _without_twins([name for name, message in firsts.items() if is_depth(message) and name != camera])
    return max(depths, key=lambda name: firsts[name].header.frame_id == firsts[camera].header.frame_id, default=None)


def _without_twins(topics: list[str]) -> list[str]:
    return [name for name in topics if raw_twin(name) == name or raw_twin(name) not in topics]


def _first(reader: AnyReader, topic: str) -> Any:
    connection, _, data = next(reader.messages(reader.topics[topic].connections))
    return _unpack(reader, connection.msgtype, data)[0]


def _unpack(reader: AnyReader, message_type: str, data: bytes) -> tuple[Any, bytes]:
    data = data if reader.is2 else TYPES.ros1_to_cdr(data, message_type)  # type: ignore[assignment]
    return deserialise(data, message_type), data


def _shot(index: int, image: Any, companions: list[tuple[str, Any]]) -> Shot:
    load = partial(frame_from_message, image)
    return Shot(index, load, stamp=seconds_of(image.header), header=image.header, companions=companions)

"""ROS 2 bags, sqlite3 or mcap, read without ROS."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from hrpose_core.errors import HrposeError, InputError, first_line
from hrpose_core.sources.encodings import frame_from_message
from hrpose_core.sources.protocols import Shot
from hrpose_core.sources.topics import COMPRESSED_IMAGE, IMAGE, camera_info_beside
from hrpose_core.sources.videos import USUAL_RATE


class Bag:
    """One camera of a bag."""

    def __init__(self, path: Path, topic: str = "") -> None:
        if path.suffix == ".bag" and path.is_file():
            raise InputError(f"{path} is a ROS 1 bag: convert it with `rosbags-convert --src {path} --dst FOLDER`")
        self._path = path
        with self._open() as reader:
            self.topic = self._choose_camera(reader, topic)
            self.compressed = reader.topics[self.topic].msgtype == COMPRESSED_IMAGE
            self.count = reader.topics[self.topic].msgcount
            self.rate: float | None = (self.count - 1) / reader.duration * 1e9 if self.count > 1 else USUAL_RATE

    def __iter__(self) -> Iterator[Shot]:
        with self._open() as reader:
            for index, (connection, _, data) in enumerate(reader.messages(reader.topics[self.topic].connections)):
                yield Shot(index, partial(frame_from_message, reader.deserialize(data, connection.msgtype)))

    def recording(self) -> Iterator[tuple[str, int, bytes]]:
        """The camera's images and calibrations as recorded: message type, nanoseconds and serialised bytes."""
        with self._open() as reader:
            wanted = [c for c in reader.connections if c.topic in (self.topic, camera_info_beside(self.topic))]
            for connection, nanoseconds, data in reader.messages(wanted):
                yield connection.msgtype, nanoseconds, bytes(data)

    @contextlib.contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            # Bags from before Iron carry no message definitions.
            with AnyReader([self._path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
                yield reader
        except HrposeError:
            raise
        except Exception as error:  # each storage and compression library has errors of its own
            raise InputError(f"cannot read the bag {self._path}: {first_line(error)}") from error

    def _choose_camera(self, reader: AnyReader, topic: str) -> str:
        images = [
            name for name, info in reader.topics.items() if info.msgtype in (IMAGE, COMPRESSED_IMAGE) and info.msgcount
        ]
        if topic:
            cameras = [name for name in images if name.strip("/") == topic.strip("/")]
        else:
            cameras = [name for name in images if not _is_depth(reader, name)]
            cameras = [name for name in cameras if name.removesuffix("/compressed") not in set(cameras) - {name}]
        if len(cameras) != 1:
            problem = "several cameras; choose a topic" if cameras else f"no camera {topic or 'topic'}"
            raise InputError(f"{self._path} has {problem}. Its image topics: {', '.join(images) or 'none'}")
        return cameras[0]


def _is_depth(reader: AnyReader, topic: str) -> bool:
    connection, _, data = next(reader.messages(reader.topics[topic].connections))
    message: Any = reader.deserialize(data, connection.msgtype)
    return (message.encoding if connection.msgtype == IMAGE else message.format).startswith(("16UC1", "32FC1"))

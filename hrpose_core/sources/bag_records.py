"""A bag's messages, a topic at a time if need be. It may be ROS 2's (sqlite3 or mcap) or ROS 1's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.serde import SerdeError

from hrpose_core.errors import FrameError, InputError, first_line
from hrpose_core.wire.cdr import TYPES, deserialise, header_at, restamped
from hrpose_core.wire.topics import IMAGE_TYPES, nanoseconds_of

_UNFINISHED_MCAP = "its end is missing, as after a killed recorder; `mcap recover` saves the rest"


@dataclass(frozen=True)
class Record:
    role: str
    nanoseconds: int
    """When it was recorded."""
    message: Any
    """None if it is cut short or otherwise damaged."""
    serialised: bytes

    @property
    def stamp(self) -> int:
        return nanoseconds_of(self.message.header)


class BagFiles:
    """`files` are a bag's folder, or its storage files."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path, self._files = path, files

    @contextlib.contextmanager
    def open(self) -> Iterator[AnyReader]:
        try:
            with AnyReader(self._files, default_typestore=TYPES) as reader:
                yield reader
        except Exception as error:  # each storage and compression library has errors of its own
            cause = _UNFINISHED_MCAP if "end magic" in str(error) else first_line(error)
            raise InputError(f"cannot read the bag {self.path}: {cause}") from error

    def records(self, topics: dict[str, str], start: int | None = None) -> Iterator[Record]:
        """The messages of `topics`, which maps roles to names, as recorded. Each call has a cursor of its own."""
        if topics:
            with self.open() as reader:
                yield from records_in(reader, topics, start)


def records_in(reader: AnyReader, topics: dict[str, str], start: int | None = None) -> Iterator[Record]:
    """An image without a stamp gets the time at which it was recorded."""
    roles = {name: role for role, name in topics.items()}
    for connection, nanoseconds, data in reader.messages([c for c in reader.connections if c.topic in roles], start):
        try:
            data = data if reader.is2 else bytes(TYPES.ros1_to_cdr(data, connection.msgtype))
            message = deserialise(data, connection.msgtype)
        except (FrameError, SerdeError):
            message = None
        if message and connection.msgtype in IMAGE_TYPES and not nanoseconds_of(message.header):
            message.header, data = header_at(nanoseconds, message.header.frame_id), restamped(data, nanoseconds)
        yield Record(roles[connection.topic], nanoseconds, message, data)

"""Results as a bag, on the node's topics, with the tf that a viewer needs to show them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from hrpose_core.errors import InputError
from hrpose_core.sinks.protocols import Answer, Sink
from hrpose_core.sources.bag_records import BagFiles
from hrpose_core.support.files import drafting
from hrpose_core.wire.cdr import TYPES, serialise
from hrpose_core.wire.geometry_messages import body_frames
from hrpose_core.wire.markers import MARKERS_TYPE, markers_message
from hrpose_core.wire.result_topics import RESULT_TYPES, result_messages
from hrpose_core.wire.topics import TF, TF_STATIC, TF_TYPE, nanoseconds_of

HUMBLE_READS: Final = 8
"""Version 9 writes QoS profiles as a list, which Humble cannot parse."""
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)
_TYPES = {f"/hrpose/{name}": kind for name, kind in (RESULT_TYPES | {"markers": MARKERS_TYPE}).items()}
_TYPES |= {f"/{TF}": TF_TYPE, f"/{TF_STATIC}": TF_TYPE}


@contextlib.contextmanager
def writing_bag(folder: Path, marker_distance: float) -> Iterator[Sink]:
    with drafting(folder) as draft, _writing(draft, StoragePlugin.SQLITE3, marker_distance) as write:
        yield write


@contextlib.contextmanager
def writing_mcap(path: Path, marker_distance: float) -> Iterator[Sink]:
    """One file, without a bag's folder. It replaces earlier results, but never a recording."""
    if path.exists():
        with BagFiles(path, [path]).open() as reader:
            topics = set(reader.topics)
        if not topics <= set(_TYPES):
            raise InputError(f"{path} is a recording, and would be overwritten")
    with drafting(path) as draft:
        with _writing(draft.with_name("bag"), StoragePlugin.MCAP, marker_distance) as write:
            yield write
        draft.with_name("bag").joinpath("bag.mcap").rename(draft)


@contextlib.contextmanager
def _writing(folder: Path, storage: StoragePlugin, marker_distance: float) -> Iterator[Sink]:
    def write(answer: Answer) -> None:
        result, header = answer.result, answer.header
        now = max(nanoseconds_of(header), 0)
        for role, message in answer.shot.companions:
            if role == TF_STATIC:
                writer.write(connections[f"/{role}"], now, serialise(message))
            elif role == TF and message.transforms:  # they were read ahead of this image
                writer.write(
                    connections[f"/{role}"], max(nanoseconds_of(message.transforms[0].header), 0), serialise(message)
                )
        if (bodies := body_frames(result, header)).transforms:
            writer.write(connections[f"/{TF}"], now, serialise(bodies))
        markers = serialise(markers_message(result, header, answer.lens, marker_distance))
        for name, serialised in (*result_messages(result, header), ("markers", markers)):
            writer.write(connections[f"/hrpose/{name}"], now, serialised)

    with Writer(folder, version=HUMBLE_READS, storage_plugin=storage) as writer:
        connections = {
            topic: writer.add_connection(
                topic, kind, typestore=TYPES, offered_qos_profiles=[_LATCHED] if topic == f"/{TF_STATIC}" else []
            )
            for topic, kind in _TYPES.items()
        }
        yield write

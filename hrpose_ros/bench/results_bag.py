"""Results as a new bag, on the node's topics."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import Writer

from hrpose_core.results import Result
from hrpose_core.sources.protocols import Shot
from hrpose_core.support.files import drafting
from hrpose_core.wire.cdr import TYPES, header_at
from hrpose_core.wire.clouds import cloud_layout, keypoint_table, region_table
from hrpose_core.wire.topics import nanoseconds_of

CLOUD = "sensor_msgs/msg/PointCloud2"
HUMBLE_READS: Final = 8
"""With sqlite3. Version 9 writes QoS profiles as a list, which Humble cannot parse."""
_TABLES = {"/hrpose/keypoints": keypoint_table, "/hrpose/regions": region_table}


@contextlib.contextmanager
def writing_results(path: Path) -> Iterator[Callable[[Shot, Result], None]]:
    kinds: Any = TYPES.types

    def write(shot: Shot, result: Result) -> None:
        header = shot.header or header_at(round(1e9 * (shot.stamp or 0)), "camera")
        for connection, build in zip(connections, _TABLES.values(), strict=True):
            table = build(result)
            layout = cloud_layout(table, kinds["sensor_msgs/msg/PointField"])
            cloud = kinds[CLOUD](header=header, data=table.reshape(-1).view(np.uint8), **layout)
            writer.write(connection, nanoseconds_of(header), TYPES.serialize_cdr(cloud, CLOUD))

    with drafting(path) as draft, Writer(draft, version=HUMBLE_READS) as writer:
        connections = [writer.add_connection(topic, CLOUD, typestore=TYPES) for topic in _TABLES]
        yield write

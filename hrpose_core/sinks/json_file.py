"""Results as a COCO keypoint results list, with tracks and 3D under keys of our own."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Iterator
from pathlib import Path

from hrpose_core.arrays import Array
from hrpose_core.sinks.coco_results import Record, to_records
from hrpose_core.sinks.protocols import Answer, Sink
from hrpose_core.support.files import drafting
from hrpose_core.wire.geometry_messages import header_3d


@contextlib.contextmanager
def writing_json(path: Path) -> Iterator[Sink]:
    separator = ""

    def write(answer: Answer) -> None:
        nonlocal separator
        for record in _records(answer):
            file.write(separator + json.dumps(record))
            separator = ", "

    with drafting(path) as draft, draft.open("w") as file:
        file.write("[")
        yield write
        file.write("]\n")


def _records(answer: Answer) -> Iterator[Record]:
    shot, result, poses_3d = answer.shot, answer.result, answer.result.poses_3d
    for row, record in enumerate(to_records(shot.id, result.poses)):
        if shot.stamp is None:
            record["file_name"] = shot.file_name
        else:
            record |= {"track_id": int(result.track_ids[row]), "age": round(result.ages[row], 4), "stamp": shot.stamp}
        if poses_3d and poses_3d.placed[row]:
            record |= {
                "frame_id": header_3d(result, answer.header).frame_id,
                "keypoints_3d": _numbers(poses_3d.xyz[row]),
                "position": _numbers(poses_3d.bodies[row, :3]),
                "velocity": _numbers(poses_3d.body_velocities[row]),
                "yaw": round(poses_3d.yaws[row], 4),
                "depth_source": int(poses_3d.sources[row].max()),
            }
        yield record


def _numbers(values: Array) -> list[float | None]:
    """JSON has no NaN."""
    return [None if math.isnan(value) else value for value in values.round(4).ravel().tolist()]

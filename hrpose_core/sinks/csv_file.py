"""Results as a table with a row a joint, and the fields of `~/keypoints`."""

from __future__ import annotations

import contextlib
import csv
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.sinks.protocols import Answer, Sink
from hrpose_core.support.files import drafting
from hrpose_core.wire.clouds import KEYPOINT, keypoint_table
from hrpose_core.wire.topics import nanoseconds_of


@contextlib.contextmanager
def writing_csv(path: Path) -> Iterator[Sink]:
    def write(answer: Answer) -> None:
        stamp = "" if answer.shot.stamp is None else f"{Decimal(nanoseconds_of(answer.header)).scaleb(-9):f}"
        for person in keypoint_table(answer.result).tolist():
            for joint, values in zip(COCO.joints, person, strict=True):
                cells = (round(value, 4) for value in values)
                table.writerow((answer.shot.id, stamp, joint, *cells))

    with drafting(path) as draft, draft.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("frame", "stamp", "joint", *(KEYPOINT.names or ())))
        yield write

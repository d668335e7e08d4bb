"""A source's frames for a command: with a progress bar, and past those that are damaged."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from hrpose_core import FrameError, InputError
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.sources.protocols import Shot, Source
from hrpose_core.wire.topics import DEPTH

MAX_COMPLAINTS = 10


class GoodFrames:
    def __init__(self, source: Source, title: str | None = None, wanted: Callable[[Shot], bool] = bool) -> None:
        self._source, self._title, self._wanted, self.skipped = source, title, wanted, 0

    def __iter__(self) -> Iterator[tuple[Shot, HostFrame]]:
        any_good, carried = False, list[tuple[str, Any]]()
        shots = tqdm(self._source, self._title, self._source.count or None, unit="frame", mininterval=0.5, delay=0.5)
        for shot in filter(self._wanted, shots):
            try:
                frame = shot.load()
            except (FrameError, InputError, OSError) as error:
                if self._source.count == 1:
                    raise
                self.skipped += 1
                if shot.file_name or self.skipped <= MAX_COMPLAINTS:
                    tqdm.write(f"hrpose: skipping {shot.file_name or f'frame {shot.id}'}: {error}", sys.stderr)
                carried += [(role, message) for role, message in shot.companions if role != DEPTH]
                continue
            yield replace(shot, companions=[*carried, *shot.companions]), frame
            any_good, carried = True, []
        if not any_good:
            raise InputError("no frame of the input could be read")

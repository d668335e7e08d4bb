"""A source's frames for a command: with a progress bar, and past those that are damaged."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm

from hrpose_core import FrameError, InputError
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.sources.protocols import Shot, Source

MOST_COMPLAINTS = 10


class GoodFrames:
    def __init__(self, source: Source, title: str | None = None, wanted: Callable[[Shot], bool] = bool) -> None:
        self._source, self._title, self._wanted, self.skipped = source, title, wanted, 0

    def __iter__(self) -> Iterator[tuple[Shot, HostFrame]]:
        any_good = False
        shots = tqdm(self._source, self._title, self._source.count or None, unit="frame", mininterval=0.5, delay=0.5)
        for shot in filter(self._wanted, shots):
            try:
                frame = shot.load()
            except (FrameError, InputError, OSError) as error:
                if self._source.count == 1:
                    raise
                self.skipped += 1
                if self.skipped <= MOST_COMPLAINTS:
                    tqdm.write(f"hrpose: skipping {shot.file_name or f'frame {shot.id}'}: {error}", sys.stderr)
                continue
            any_good = True
            yield shot, frame
        if not any_good:
            raise InputError("no frame of the input could be read")

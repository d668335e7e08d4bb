"""What every file of results takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from hrpose_core.depth.lens import Lens
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Result
from hrpose_core.sources.protocols import Shot
from hrpose_core.wire.cdr import header_at

VIDEO_FRAME_ID = "camera"


class Answer(NamedTuple):
    """A frame of a recording, and what came of it."""

    shot: Shot
    frame: HostFrame
    result: Result
    lens: Lens

    @property
    def header(self) -> Any:
        """A video's frames have none of their own. Unrelated images come a second apart, by their ids."""
        seconds = self.shot.id % 2**31 if self.shot.stamp is None else self.shot.stamp
        return self.shot.header or header_at(round(1e9 * seconds), VIDEO_FRAME_ID)


Sink = Callable[[Answer], None]

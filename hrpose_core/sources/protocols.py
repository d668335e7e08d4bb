"""What every source of frames offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from hrpose_core.frame import HostFrame


@dataclass(frozen=True)
class Shot:
    id: int
    load: Callable[[], HostFrame]
    """Raises `HrposeError` if this one frame is damaged."""
    file_name: str = ""


class Source(Protocol):
    rate: float | None
    """Frames a second; None for unrelated images."""
    count: int
    """An estimate for a video, and 0 if it gives none."""

    def __iter__(self) -> Iterator[Shot]: ...

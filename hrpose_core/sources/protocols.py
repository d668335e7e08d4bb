"""What every source of frames offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hrpose_core.imaging.frame import HostFrame


@dataclass(frozen=True)
class Shot:
    id: int
    load: Callable[[], HostFrame]
    """Raises `HrposeError` if this one frame is damaged."""
    file_name: str = ""
    stamp: float | None = None
    """In seconds; None for an image that stands alone."""
    header: Any = None
    """From a bag."""
    companions: Sequence[tuple[str, Any]] = ()
    """From a bag: the depth and calibration messages around this image, each with its role."""


class Source(Protocol):
    rate: float | None
    """Frames a second; None for unrelated images."""
    count: int
    """An estimate for a video, and 0 if it gives none."""

    def __iter__(self) -> Iterator[Shot]: ...

"""What every source of frames offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from hrpose_core.errors import FrameError
from hrpose_core.imaging.frame import HostFrame

USUAL_RATE = 30.0


class TopicChoice(NamedTuple):
    """A user's choice among a bag's topics; those left empty are found."""

    image: str = ""
    depth: str = ""
    """`none` for no depth."""
    camera_info: str = ""


@dataclass(frozen=True)
class Shot:
    id: int
    load: Callable[[], HostFrame]
    """Raises `HrposeError` if this one frame is damaged."""
    file_name: str = ""
    stamp: float | None = None
    """In seconds; None for an image that stands alone."""
    header: Any = None
    """The image's ROS header, if it came from a bag."""
    companions: Sequence[tuple[str, Any]] = ()
    """From a bag: this image's depth, and the calibration and tf that are new since the last, each with its role."""

    @classmethod
    def damaged(cls, number: int, cause: str, **fields: Any) -> Shot:
        return cls(number, partial(_refuse, cause), **fields)


def _refuse(cause: str) -> HostFrame:
    raise FrameError(cause)


class Source(Protocol):
    rate: float | None
    """Frames a second; None for unrelated images."""
    count: int
    """An estimate for a video, and 0 if it gives none."""
    topics: dict[str, str]
    """The topics of a bag that are read, by role."""

    def __iter__(self) -> Iterator[Shot]: ...

"""What the pipeline asks of an estimator. Implement `Estimator` or `CropReader` to plug in a model of your own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from hrpose_core.arrays import Array, Image, Size
from hrpose_core.imaging.frame import Frame
from hrpose_core.results import Poses, Regions
from hrpose_core.settings import Settings


@dataclass(frozen=True)
class Glance:
    heatmap: Array
    """Evidence of people, [height, width] of any size, covering the whole frame."""
    regions: Regions
    poses: Poses | None = None
    """Set when the glance was the reading too; `read` is then skipped."""


@runtime_checkable
class Estimator(Protocol):
    """Finds people and reads them. The protocols below are optional additions."""

    device: str
    """`cpu` for frames that give numpy arrays; `cuda` for frames that give torch tensors."""
    description: str
    """For diagnostics: the models and engines in use."""

    def glance(self, frame: Frame) -> Glance: ...

    def read(self, frame: Frame, regions: Regions) -> Poses:
        """Poses in the frame's pixels. Never called without a region."""


@runtime_checkable
class Follower(Protocol):
    """An estimator that is spared most glances in video."""

    def follow(self, expected: Poses, size: Size) -> Regions:
        """The regions in which to read people who are expected at these poses, in a frame of `size`."""


@runtime_checkable
class SecondLooker(Protocol):
    """An estimator that reads one pose a region, and with `second_look` checks on people who are not yet tracked."""

    def look_again(self, frame: Frame, regions: Regions, poses: Poses) -> Poses:
        """Better poses in place of those that `read` gave for these regions; it may leave some out."""


@runtime_checkable
class Adjustable(Protocol):
    """An estimator that is told of live changes."""

    settings: Settings
    """Replaced between frames."""


@runtime_checkable
class HasUnusedSettings(Protocol):
    """An estimator that names the settings that have no effect on it, so that they are refused and not ignored."""

    kind: str
    unused_settings: tuple[str, ...]


@runtime_checkable
class PartGlancer(Protocol):
    """A `Follower` whose glance is spread over frames of video, so that they all take about the same time."""

    def glance_parts(self, size: Size) -> int:
        """Into how many parts its glance at a frame of `size` falls."""

    def glance_part(self, frame: Frame, part: int) -> Glance:
        """Its heatmap still covers the whole frame."""


@runtime_checkable
class CropReader(Protocol):
    """A top-down model: the scout finds the people, and this reads one a crop."""

    device: str
    description: str
    size: Size

    def __call__(self, crops: Sequence[Image]) -> Poses:
        """One pose for each BGR crop, in the crop's pixels, scored near 0 if nobody is there."""


@runtime_checkable
class MultiSizeReader(Protocol):
    """A `CropReader` that takes crops of several sizes, side by side in one call."""

    def size_for(self, box: Array) -> Size: ...

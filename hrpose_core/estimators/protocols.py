"""What the pipeline asks of an estimator. Implement either protocol to plug in a model of your own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from hrpose_core.arrays import Array, Image, Size
from hrpose_core.frame import Frame
from hrpose_core.results import Poses, Regions


@dataclass(frozen=True)
class Glance:
    heatmap: Array
    """Evidence of people, [height, width] of any size, covering the whole frame."""
    regions: Regions
    poses: Poses | None = None
    """Set when the glance was the reading too; `read` is then skipped."""


@runtime_checkable
class Estimator(Protocol):
    """One that also has `follow(expected: Poses, size: Size) -> Regions` is spared most glances in video.

    One that reads a pose a region may have `look_again(frame, regions, poses) -> Poses`, to check on newcomers.
    """

    device: str
    """`cpu` for frames that give numpy arrays; `cuda` for frames that give torch tensors."""
    description: str
    """For diagnostics: the models and engines in use."""

    def glance(self, frame: Frame) -> Glance: ...

    def read(self, frame: Frame, regions: Regions) -> Poses:
        """Poses in the frame's pixels. Never called without a region."""


@runtime_checkable
class CropReader(Protocol):
    """A top-down model: the scout finds the people, and this reads one a crop."""

    device: str
    description: str
    size: Size

    def __call__(self, crops: Sequence[Image]) -> Poses:
        """One pose for each BGR crop, in the crop's pixels, scored near 0 if nobody is there."""

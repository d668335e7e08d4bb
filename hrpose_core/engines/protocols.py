"""What an engine takes and gives."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from hrpose_core.arrays import Array, Image

if TYPE_CHECKING:
    from torch import nn

Outputs = tuple[Array, ...]
"""A network's answers for one image, without a batch axis."""


class Engine(Protocol):
    description: str
    """The runtime, device and precision really in use."""

    def __call__(self, images: Sequence[Image]) -> list[Outputs]: ...


@dataclass(frozen=True)
class TorchGraph:
    """A torch module that takes uint8 BGR, [images, height, width, 3]. It is built only if it is needed."""

    weights: Path
    build: Callable[[bool], nn.Module]
    """Builds the module. Its argument says whether the engine can use int8 quantisation marks."""
    variant: str = ""
    """Tells apart graphs that are built from the same weights."""

    def key(self, *conditions: object) -> str:
        """A name for a cache of what is built from this graph, which changes with all that it depends on."""
        digest = hashlib.sha256(repr((self.variant, conditions)).encode())
        for path in (self.weights, *sorted((Path(__file__).parents[1] / "networks").glob("*.py"))):
            digest.update(path.read_bytes())
        return digest.hexdigest()[:20]


@dataclass(frozen=True)
class Normalisation:
    """A model takes (pixels - mean) / spread, with both in the order of its own channels."""

    name: str = "none"
    rgb: bool = False
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    spread: tuple[float, ...] = (1.0, 1.0, 1.0)

    def in_bgr(self) -> Normalisation:
        return Normalisation(self.name, False, self.mean[::-1], self.spread[::-1]) if self.rgb else self


@dataclass(frozen=True)
class GraphFile:
    """An ONNX or OpenVINO file that takes one image, [images, 3, height, width]."""

    path: Path
    normalisation: Normalisation = Normalisation()
    content: bytes | None = field(default=None, repr=False)
    """The ONNX model, where `path` is the archive that it came from."""
    channels_last: bool = False
    takes_batches: bool = False
    float32: bool = False
    """It must not run in 16 bits."""
    stop_at: tuple[int, ...] = ()
    """If given, the graph ends early: at its first layers with these numbers of channels."""

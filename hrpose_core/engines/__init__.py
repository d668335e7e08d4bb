"""Engines run a network on images. Each runtime is imported only when it is chosen."""

from __future__ import annotations

from hrpose_core.arrays import Size
from hrpose_core.engines.protocols import Engine, GraphFile, TorchGraph
from hrpose_core.settings import Settings


def uses_torch(settings: Settings) -> bool:
    return settings.engine == "torch" or settings.device == "cuda"


def open_engine(graph: TorchGraph | GraphFile, settings: Settings, size: Size | None = None) -> Engine:
    """With a `size`, the engine takes images of that size only, and is built to take many at a time."""
    if isinstance(graph, TorchGraph) and uses_torch(settings):
        from hrpose_core.engines.torch_engine import TorchEngine

        return TorchEngine(graph, settings)
    from hrpose_core.engines.openvino_engine import OpenVinoEngine

    return OpenVinoEngine(graph, settings, size)

"""Engines run a network on images. Each runtime is imported only when it is chosen."""

from __future__ import annotations

from dataclasses import replace

import cv2

from hrpose_core.arrays import Size
from hrpose_core.engines.protocols import Engine, GraphFile, TorchGraph
from hrpose_core.settings import Settings


def prepare_machine(settings: Settings) -> Settings:
    """Holds OpenCV to `threads`, and returns the settings with `device: auto` decided."""
    if settings.threads:
        cv2.setNumThreads(settings.threads)
    if settings.device != "auto":
        return settings
    import torch

    return replace(settings, device="cuda" if torch.cuda.is_available() and settings.engine != "openvino" else "cpu")


def uses_torch(settings: Settings) -> bool:
    return settings.engine == "torch" or settings.device == "cuda"


def open_engine(
    graph: TorchGraph | GraphFile, settings: Settings, size: Size | None = None, glances: bool = False
) -> Engine:
    """With a `size`, it takes many images of that size only. With `glances`, a call is one frame at a few sizes."""
    if isinstance(graph, TorchGraph) and settings.engine == "tensorrt":
        from hrpose_core.engines.tensorrt_engine import TensorRtEngine

        return TensorRtEngine(graph, settings, size)
    if isinstance(graph, TorchGraph) and uses_torch(settings):
        from hrpose_core.engines.torch_engine import TorchEngine

        return TorchEngine(graph, settings, size)
    from hrpose_core.engines.openvino_engine import CropEngine, GlanceEngine, RegionEngine

    return CropEngine(graph, settings, size) if size else (GlanceEngine if glances else RegionEngine)(graph, settings)

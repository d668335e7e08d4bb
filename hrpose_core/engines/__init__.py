"""Engines run a network on images. Each runtime is imported only when it is chosen."""

from __future__ import annotations

import contextlib
import gc
import platform
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import cv2

from hrpose_core.arrays import Size
from hrpose_core.engines.protocols import Engine, GraphFile, TorchGraph
from hrpose_core.errors import HrposeError, SettingsError, first_line
from hrpose_core.settings import Settings


def prepare_machine(settings: Settings) -> Settings:
    """Holds OpenCV to `threads`, and returns the settings with `device: auto` decided."""
    if settings.threads:
        cv2.setNumThreads(settings.threads)
    if settings.device != "auto":
        return settings
    import torch

    usable = torch.cuda.is_available() and settings.engine != "openvino"
    if usable and (settings.estimator == "onnx" or settings.detector):
        usable = "CUDAExecutionProvider" in onnxruntime_providers()
    return replace(settings, device="cuda" if usable else "cpu")


def onnxruntime_providers() -> list[str]:
    return import_module("onnxruntime").get_available_providers() if find_spec("onnxruntime") else []


@contextlib.contextmanager
def naming_gpu_faults(settings: Settings) -> Iterator[None]:
    """torch raises RuntimeError for a driver that is too old, a GPU that it was not built for, and full memory."""
    try:
        yield
    except RuntimeError as error:
        if settings.device != "cuda":
            raise
        raise HrposeError(f"the GPU failed at start-up: {first_line(error)}") from error


def release_memory() -> None:
    """Once a pipeline is dropped, gives its GPU memory back to other processes: torch would keep it for reuse."""
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def cpu_has_int8() -> bool:
    """OpenVINO lists INT8 for every processor. By its manual, on Arm it only simulates that in floating point."""
    return platform.machine().lower() in ("x86_64", "amd64")


def uses_torch(settings: Settings) -> bool:
    return settings.engine == "torch" or settings.device == "cuda"


def open_engine(
    graph: TorchGraph | GraphFile, settings: Settings, size: Size | None = None, glances: bool = False
) -> Engine:
    """With a `size`, it takes many images of that size only. With `glances`, a call is one frame at a few sizes."""
    file_on_gpu = isinstance(graph, GraphFile) and settings.device == "cuda"
    if (file_on_gpu or settings.engine == "tensorrt") and not find_spec("onnxruntime"):
        raise SettingsError("ONNX files and TensorRT need onnxruntime-gpu with device cuda (docs/jetson.md)")
    if isinstance(graph, GraphFile) and file_on_gpu:
        from hrpose_core.engines.onnxruntime_engine import OnnxRuntimeEngine

        return OnnxRuntimeEngine(graph, settings, size)
    if isinstance(graph, TorchGraph) and settings.engine == "tensorrt":
        from hrpose_core.engines.tensorrt_engine import TensorRtEngine

        return TensorRtEngine(graph, settings, size)
    if isinstance(graph, TorchGraph) and uses_torch(settings):
        from hrpose_core.engines.torch_engine import TorchEngine

        return TorchEngine(graph, settings, size)
    from hrpose_core.engines.openvino_engine import CropEngine, GlanceEngine, RegionEngine

    return CropEngine(graph, settings, size) if size else (GlanceEngine if glances else RegionEngine)(graph, settings)

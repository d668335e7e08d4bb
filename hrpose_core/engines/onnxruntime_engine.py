"""A user's ONNX file on a GPU, through ONNX Runtime's CUDA or TensorRT provider. It has not run on NVIDIA hardware."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from hrpose_core.arrays import Image, Size
from hrpose_core.engines.cache import cached
from hrpose_core.engines.onnxruntime_session import CUDA, TENSORRT, Session, require, tensorrt_options
from hrpose_core.engines.protocols import GraphFile, Outputs
from hrpose_core.engines.torch_engine import batches, torch_device
from hrpose_core.settings import Settings

BATCHES = (1, 4, 16)
MAX_SESSIONS = 8
LARGEST_BATCHED_IMAGE = 384 * 384
"""Crops are batched, but a detector's input is large enough to fill a GPU alone."""


class OnnxRuntimeEngine:
    """Each shape has a session of its own: both providers plan for one shape, and stall when it changes.

    `provider` is there so that all but the GPU itself can run on a CPU.
    """

    def __init__(self, graph: GraphFile, settings: Settings, size: Size | None, provider: str = "") -> None:
        provider = provider or (TENSORRT if settings.engine == "tensorrt" else CUDA)
        self._graph, self._device = graph, torch_device(settings.device)
        require(provider)
        model = onnx.load(graph.path) if graph.content is None else onnx.load_from_string(graph.content)
        element = onnx.helper.tensor_dtype_to_np_dtype(_image_input(model).type.tensor_type.elem_type)
        self._dtype = getattr(torch, element.name)
        self._mean, self._spread = (
            torch.tensor(values, device=self._device)
            for values in (graph.normalisation.mean, graph.normalisation.spread)
        )
        half = provider == TENSORRT and settings.precision == "auto" and not graph.float32
        self._session = lru_cache(MAX_SESSIONS)(partial(_open, model, provider, half, self._dtype, self._device))
        batched = size and graph.takes_batches and size[0] * size[1] <= LARGEST_BATCHED_IMAGE
        self._counts = BATCHES if batched else (1,)
        name = provider.removesuffix("ExecutionProvider").lower()
        self.description = f"onnxruntime {name} {'float16' if half else element.name}"
        for count in self._counts if size else ():  # opening a session belongs to start-up
            self([np.zeros((size[1], size[0], 3), np.uint8)] * count)  # type: ignore[index]

    def __call__(self, images: Sequence[Image]) -> list[Outputs]:
        answers: list[Outputs] = []
        for batch in (part for whole in batches(images, self._device) for part in whole.split(self._counts[-1])):
            count = next(count for count in self._counts if count >= len(batch))
            inputs = self._normalised(torch.cat((batch, batch.new_zeros(count - len(batch), *batch.shape[1:]))))
            answers += self._session(tuple(inputs.shape))(inputs)[: len(batch)]
        return answers

    def _normalised(self, bgr: Tensor) -> Tensor:
        pixels = ((bgr.flip(3) if self._graph.normalisation.rgb else bgr) - self._mean) / self._spread
        return (pixels if self._graph.channels_last else pixels.permute(0, 3, 1, 2)).to(self._dtype)


def _image_input(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    """Old exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return next(each for each in model.graph.input if each.name not in weights)


def _open(
    model: onnx.ModelProto, provider: str, half: bool, dtype: torch.dtype, device: torch.device, shape: tuple[int, ...]
) -> Session:
    for side, length in zip(_image_input(model).type.tensor_type.shape.dim, shape, strict=True):
        side.dim_value = length
    del model.graph.value_info[:]  # the shapes of the export, which no longer hold
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    content, example = model.SerializeToString(), torch.zeros(shape, dtype=dtype, device=device)
    if provider != TENSORRT:
        return Session(content, [(provider, {})], example)

    def session(cache: Path) -> Session:
        return Session(content, [(TENSORRT, tensorrt_options(half, cache)), (CUDA, {})], example)

    key = hashlib.sha256(content + f"{onnxruntime.__version__} {half}".encode()).hexdigest()[:20]
    work = f"building a TensorRT engine for inputs of {list(shape)}, which can take many minutes"
    return cached(f"tensorrt/{key}", work, session, session)

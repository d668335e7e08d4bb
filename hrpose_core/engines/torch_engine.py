"""torch on a CPU or with CUDA. A GPU replays CUDA graphs, as launching small layers costs more than they do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hrpose_core.arrays import Array, Image, Size
from hrpose_core.engines.protocols import Outputs, TorchGraph
from hrpose_core.errors import SettingsError
from hrpose_core.settings import Settings

BATCHES = (1, 2, 4, 8, 12, 16)
MAX_CAPTURES = 8
"""CUDA graphs are few because each holds GPU memory, which regions of ever new sizes would not repay."""


def torch_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SettingsError(f"device is cuda, but torch {torch.__version__} finds no CUDA device; use device cpu")
    return torch.device(name)


def batches(images: Sequence[Image], device: torch.device) -> Iterator[Tensor]:
    """Neighbours of one shape, at most as many as the largest batch."""
    for _, group in itertools.groupby(images, key=lambda image: image.shape):
        alike = [image if isinstance(image, Tensor) else torch.tensor(image, device=device) for image in group]
        for start in range(0, len(alike), BATCHES[-1]):
            yield torch.stack(alike[start : start + BATCHES[-1]])


class TorchEngine:
    def __init__(self, graph: TorchGraph, settings: Settings, size: Size | None) -> None:
        self._device = torch_device(settings.device)
        dtype = torch.float16 if settings.device == "cuda" and settings.precision == "auto" else torch.float32
        module = graph.build(False).to(self._device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._packed = _Packed(module, dtype == torch.float16)
        self._replays: dict[tuple[int, ...], _Replay] = {}
        self.description = f"torch {settings.device} {str(dtype).removeprefix('torch.')}"
        torch.set_num_threads(settings.usable_threads)
        if size and settings.device == "cuda":  # capturing belongs to start-up
            for count in BATCHES:
                self([np.zeros((size[1], size[0], 3), np.uint8)] * count)

    def __call__(self, images: Sequence[Image]) -> list[Outputs]:
        with torch.inference_mode():
            return [answer for batch in batches(images, self._device) for answer in self._answer(batch)]

    def _answer(self, batch: Tensor) -> list[Outputs]:
        shape = (next(count for count in BATCHES if count >= len(batch)), *batch.shape[1:])
        if shape not in self._replays and len(self._replays) < MAX_CAPTURES:
            self._replays[shape] = _Replay(self._packed, batch.new_zeros(shape))
        rows: Array = self._replays.get(shape, self._packed)(batch).cpu().numpy()
        shapes = self._packed.output_shapes[shape[1:]]
        parts = np.split(rows, np.cumsum([math.prod(each) for each in shapes])[:-1], 1)
        return list(zip(*(part.reshape(-1, *each) for part, each in zip(parts, shapes, strict=True)), strict=True))


class _Packed:
    """A module with all its outputs side by side, so that one copy brings them back.

    It knows no engine: in a reference cycle, CUDA graphs would be freed at any moment, even during another's capture.
    """

    def __init__(self, module: nn.Module, half: bool) -> None:
        self._module, self._half = module, half
        self.output_shapes: dict[tuple[int, ...], list[tuple[int, ...]]] = {}

    def __call__(self, batch: Tensor) -> Tensor:
        with torch.autocast(batch.device.type, enabled=self._half, cache_enabled=False):
            outputs = self._module(batch)
        self.output_shapes[tuple(batch.shape[1:])] = [tuple(output.shape[1:]) for output in outputs]
        return torch.cat([output.reshape(len(batch), -1).float() for output in outputs], 1)


class _Replay:
    """`run` on a fixed buffer. Rows beyond a batch hold old images, whose answers are dropped."""

    def __init__(self, run: Callable[[Tensor], Tensor], buffer: Tensor) -> None:
        self._run, self._buffer = run, buffer
        if buffer.is_cuda:
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):  # cuDNN must choose its kernels before the capture, and on another stream
                run(buffer)
            torch.cuda.current_stream().wait_stream(side)
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._answers = run(buffer)

    def __call__(self, batch: Tensor) -> Tensor:
        self._buffer[: len(batch)] = batch
        if not self._buffer.is_cuda:
            return self._run(self._buffer[: len(batch)])
        self._graph.replay()
        return self._answers[: len(batch)]

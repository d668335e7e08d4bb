"""Eager torch, on a CPU or with CUDA."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import torch

from hrpose_core.arrays import Image
from hrpose_core.engines.protocols import Outputs, TorchGraph
from hrpose_core.errors import SettingsError
from hrpose_core.settings import Settings


def torch_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SettingsError(f"device is cuda, but torch {torch.__version__} finds no CUDA device; use device cpu")
    return torch.device(name)


class TorchEngine:
    def __init__(self, graph: TorchGraph, settings: Settings) -> None:
        self._device = torch_device(settings.device)
        self._half = settings.device == "cuda" and settings.precision == "auto"
        self._module = graph.build(False).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.description = f"torch {settings.device} {'float16' if self._half else 'float32'}"
        if settings.threads:
            torch.set_num_threads(settings.threads)

    def __call__(self, images: Sequence[Image]) -> list[Outputs]:
        answers: list[Outputs] = []
        with torch.inference_mode(), torch.autocast(self._device.type, enabled=self._half):
            for _, alike in itertools.groupby(images, key=lambda image: image.shape):
                batch = torch.stack([torch.asarray(image, device=self._device, copy=True) for image in alike])
                answers += zip(*(output.float().cpu().numpy() for output in self._module(batch)), strict=True)
        return answers

"""TensorRT, through ONNX Runtime's provider. It has not run on NVIDIA hardware, so it checks itself at every start."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnxruntime
import torch

from hrpose_core.arrays import Image, Size
from hrpose_core.engines.cache import cached
from hrpose_core.engines.onnxruntime_session import TENSORRT, Session, require, tensorrt_options
from hrpose_core.engines.protocols import Outputs, TorchGraph
from hrpose_core.engines.torch_engine import BATCHES, batches, torch_device
from hrpose_core.errors import FrameError
from hrpose_core.networks.export import INPUT, check_agreement, to_onnx
from hrpose_core.settings import Settings

LONGEST_GLANCE = 2176


class TensorRtEngine:
    """`provider` is there so that all but TensorRT itself can run on a CPU."""

    def __init__(self, graph: TorchGraph, settings: Settings, size: Size | None, provider: str = TENSORRT) -> None:
        self._device, half, module = torch_device(settings.device), settings.precision == "auto", graph.build(False)
        require(provider)
        onnx, (width, height) = to_onnx(module, size), size or (64, 64)

        def session(cache: Path) -> Session:
            """Builds the engine into the folder, or loads it from there."""
            options = tensorrt_options(half, cache) | _profile(size) if provider == TENSORRT else {}
            return Session(onnx, [(provider, options)], torch.zeros(1, height, width, 3, device=self._device))

        # The provider's own cache names do not depend on the weights.
        work = f"building a TensorRT engine for {graph.weights.name}, which can take many minutes"
        self._session = cached(f"tensorrt/{graph.key(onnxruntime.__version__, size, half)}", work, session, session)
        self._most = BATCHES[-1] if size else 1
        self.description = f"tensorrt {settings.device} {'float16' if half else 'float32'}"
        check_agreement(self.description, lambda image: self([image])[0], module, size)

    def __call__(self, images: Sequence[Image]) -> list[Outputs]:
        answers: list[Outputs] = []
        for batch in (part for whole in batches(images, self._device) for part in whole.split(self._most)):
            if max(batch.shape) > LONGEST_GLANCE:
                raise FrameError(f"tensorrt takes glances of up to {LONGEST_GLANCE} pixels: raise smallest_person")
            answers += self._session(batch.float())
        return answers


def _profile(size: Size | None) -> dict[str, Any]:
    """With all shapes stated, the engine is built at once and never again while frames are served."""
    shapes = ["1x32x32x3", "1x544x960x3", f"1x{LONGEST_GLANCE}x{LONGEST_GLANCE}x3"]
    if size:
        shapes = [f"{count}x{size[1]}x{size[0]}x3" for count in (1, 4, BATCHES[-1])]
    return {f"trt_profile_{at}_shapes": f"{INPUT}:{s}" for at, s in zip(("min", "opt", "max"), shapes, strict=True)}

"""TensorRT, through ONNX Runtime's provider. It has not run on NVIDIA hardware, so it checks itself at every start."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

from hrpose_core.arrays import Image, Size
from hrpose_core.engines.cache import cached
from hrpose_core.engines.protocols import Outputs, TorchGraph
from hrpose_core.engines.torch_engine import BATCHES, batches, torch_device
from hrpose_core.errors import FrameError, SettingsError
from hrpose_core.networks.export import INPUT, check_agreement, to_onnx
from hrpose_core.settings import Settings

PROVIDER = "TensorrtExecutionProvider"
LONGEST_GLANCE = 2176


class TensorRtEngine:
    """`provider` is there so that all but TensorRT itself can run on a CPU."""

    def __init__(self, graph: TorchGraph, settings: Settings, size: Size | None, provider: str = PROVIDER) -> None:
        self._device, half, module = torch_device(settings.device), settings.precision == "auto", graph.build(False)
        refusal = SettingsError(f"this onnxruntime cannot use {provider}: install JetPack's onnxruntime-gpu")
        if provider not in onnxruntime.get_available_providers():
            raise refusal
        onnx = to_onnx(module, size)

        def session(cache: Path) -> Any:
            """Builds the engine into the folder, or loads it from there."""
            options = _options(size, half, cache) if provider == PROVIDER else {}
            opened = onnxruntime.InferenceSession(onnx, providers=[(provider, options)])
            if provider not in opened.get_providers():  # it falls back to the CPU when the provider fails to load
                raise refusal
            opened.disable_fallback()
            return opened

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
            pixels, binding = batch.float().contiguous(), self._session.io_binding()
            if pixels.is_cuda:
                torch.cuda.synchronize()  # ONNX Runtime works on a stream of its own
            binding.bind_input(INPUT, self._device.type, 0, np.float32, tuple(pixels.shape), pixels.data_ptr())
            for output in self._session.get_outputs():
                binding.bind_output(output.name)
            self._session.run_with_iobinding(binding)
            answers += zip(*binding.copy_outputs_to_cpu(), strict=True)
        return answers


def _options(size: Size | None, half: bool, cache: Path) -> dict[str, Any]:
    """With all shapes stated, the engine is built at once and never again while frames are served."""
    shapes = ["1x32x32x3", "1x544x960x3", f"1x{LONGEST_GLANCE}x{LONGEST_GLANCE}x3"]
    if size:
        shapes = [f"{count}x{size[1]}x{size[0]}x3" for count in (1, 4, BATCHES[-1])]
    profile = {f"trt_profile_{at}_shapes": f"{INPUT}:{s}" for at, s in zip(("min", "opt", "max"), shapes, strict=True)}
    return {"trt_fp16_enable": half, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache), **profile}

"""An ONNX Runtime session that reads torch's device memory, and proves that its provider does the work."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from hrpose_core.engines.protocols import Outputs
from hrpose_core.errors import HrposeError, SettingsError, first_line

CUDA, TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"
Provider = tuple[str, dict[str, Any]]


def require(provider: str) -> None:
    if provider not in onnxruntime.get_available_providers():
        raise SettingsError(f"this onnxruntime cannot use {provider}: install onnxruntime-gpu (docs/jetson.md)")


def tensorrt_options(half: bool, cache: Path) -> dict[str, Any]:
    return {"trt_fp16_enable": half, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}


class Session:
    def __init__(self, model: bytes, providers: list[Provider], example: Tensor) -> None:
        """The first provider must run some of the model; the others take the layers that it lacks."""
        provider, options = providers[0][0], onnxruntime.SessionOptions()
        with tempfile.TemporaryDirectory() as folder:
            options.enable_profiling, options.profile_file_prefix = True, f"{folder}/first-run"
            try:
                self._session = onnxruntime.InferenceSession(model, options, providers=providers)
                self._session.disable_fallback()
                if provider in self._session.get_providers():
                    self(example)
            except Exception as error:  # ONNX Runtime's errors share no base
                raise HrposeError(f"{provider} cannot run the model: {first_line(error)}") from error
            events = json.loads(Path(self._session.end_profiling()).read_bytes())
        # A provider that fails to load, or takes no layer, leaves the work to the CPU with no more than a warning.
        if not any(event.get("args", {}).get("provider") == provider for event in events):
            raise SettingsError(f"{provider} ran none of the model: see that onnxruntime-gpu fits this CUDA and cuDNN")

    def __call__(self, batch: Tensor) -> list[Outputs]:
        batch, binding = batch.contiguous(), self._session.io_binding()
        if batch.is_cuda:
            torch.cuda.synchronize()  # ONNX Runtime works on a stream of its own
        element = np.dtype(str(batch.dtype).removeprefix("torch.")).type
        name, device = self._session.get_inputs()[0].name, batch.device
        binding.bind_input(name, device.type, device.index or 0, element, tuple(batch.shape), batch.data_ptr())
        for output in self._session.get_outputs():
            binding.bind_output(output.name)
        self._session.run_with_iobinding(binding)
        outputs = [output.astype(np.float32, copy=False) for output in binding.copy_outputs_to_cpu()]
        return list(zip(*outputs, strict=True))

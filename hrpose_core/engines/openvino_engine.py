"""OpenVINO on a CPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hrpose_core.arrays import Pixels, Size
from hrpose_core.engines.openvino_models import core, from_file, from_torch
from hrpose_core.engines.protocols import GraphFile, Outputs, TorchGraph
from hrpose_core.settings import Settings

_PRECISIONS = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}


class OpenVinoEngine:
    """Without a `size` the graph is compiled once for all sizes, so a new one never stalls a stream."""

    def __init__(self, graph: TorchGraph | GraphFile, settings: Settings, size: Size | None) -> None:
        reduced = settings.precision == "auto"
        int8 = reduced and "INT8" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        model = from_file(graph, size) if isinstance(graph, GraphFile) else from_torch(graph, size, int8)
        options = {
            "INFERENCE_NUM_THREADS": settings.usable_threads,
            "ENABLE_CPU_PINNING": False,
        }  # a robot's cores are shared
        quantised = any(op.get_type_name() == "FakeQuantize" for op in model.get_ops())
        # Beside int8 layers bfloat16 gains nothing, and it would round a joint's position to a whole pixel.
        options_by_precision = {} if reduced and not quantised else {"INFERENCE_PRECISION_HINT": "f32"}
        self._all_cores = core.compile_model(model, "CPU", options | options_by_precision)
        self._cores = self._all_cores.get_property("INFERENCE_NUM_THREADS") if size else 1
        self._one_core = self._all_cores
        if self._cores > 1:
            streams = {"NUM_STREAMS": self._cores, "INFERENCE_NUM_THREADS": self._cores}
            self._one_core = core.compile_model(model, "CPU", options | options_by_precision | streams)
        self._lone_request = self._all_cores.create_infer_request()
        self._requests: list[Any] = []

        real = _PRECISIONS[self._all_cores.get_property("INFERENCE_PRECISION_HINT").get_type_name()]
        self.description = f"openvino cpu {'int8' if quantised else real}"
        if size:  # the first run is slow, and belongs to start-up
            self([np.zeros((size[1], size[0], 3), np.uint8)] * (self._cores + 1))

    def __call__(self, images: Sequence[Pixels]) -> list[Outputs]:
        """One image a core beats all cores on one image, but for an image that would leave the others idle."""
        side_by_side = 0 if self._cores == 1 else len(images) - (len(images) % self._cores == 1)
        while len(self._requests) < side_by_side:
            self._requests.append(self._one_core.create_infer_request())
        inputs = [np.require(image[None], requirements=["C", "W"]) for image in images]
        for request, batch in zip(self._requests, inputs[:side_by_side], strict=False):
            request.start_async(batch, share_inputs=True)
        answers = [_collect(request) for request in self._requests[:side_by_side]]
        for batch in inputs[side_by_side:]:
            answers.append(tuple(output[0] for output in self._lone_request.infer(batch, share_inputs=True).values()))
        return answers


def _collect(request: Any) -> Outputs:
    request.wait()
    return tuple(tensor.data[0].copy() for tensor in request.output_tensors)

"""OpenVINO on a CPU. A graph is fastest when it is compiled for one shape, but compiling takes up to a second."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from hrpose_core.arrays import Pixels, Size
from hrpose_core.engines import cpu_has_int8
from hrpose_core.engines.openvino_models import compile_once, core, from_file, from_torch
from hrpose_core.engines.protocols import GraphFile, Outputs, TorchGraph
from hrpose_core.settings import Settings

BATCH = 3
"""Crops that a core reads at once. Half of a lone crop's time goes into fetching the network's weights and code."""
MAX_STREAMS = 4
"""Streams are few because each holds its own copy of a graph's code, which for MPPose is 60 MB."""
_PRECISIONS = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}


class _Network:
    def __init__(self, graph: TorchGraph | GraphFile, settings: Settings, size: Size | None = None) -> None:
        reduced = settings.precision == "auto" and not (isinstance(graph, GraphFile) and graph.float32)
        self._int8 = int8 = reduced and cpu_has_int8()
        self._model = from_file(graph, size) if isinstance(graph, GraphFile) else from_torch(graph, size, int8)
        quantised = cpu_has_int8() and any(op.get_type_name() == "FakeQuantize" for op in self._model.get_ops())
        # Beside int8 layers bfloat16 gains nothing, and it would round a joint's position to a whole pixel.
        real = core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name() if reduced else "f32"
        self._options = {
            "INFERENCE_NUM_THREADS": settings.usable_threads,
            "INFERENCE_PRECISION_HINT": "f32" if quantised else real,
            "ENABLE_CPU_PINNING": False,  # a robot's cores are shared
        }
        if isinstance(graph, TorchGraph):  # fusing their many small layers doubles the memory, and gains no time
            self._options["SNIPPETS_MODE"] = "DISABLE"
        self._own_graph = graph if isinstance(graph, TorchGraph) else None
        self.description = f"openvino cpu {'int8' if quantised else _PRECISIONS[real]}"

    def compile(self, shape: tuple[int, ...] = (), streams: int = 1) -> Any:
        """For any size of image without a `shape`. The cores are shared out among the `streams`."""
        model, options = self._model.clone(), self._options | {"NUM_STREAMS": streams}
        if shape:
            model.reshape(list(shape))
        if shape and self._own_graph:
            return compile_once(model, options, self._own_graph, self._int8)
        return core.compile_model(model, "CPU", options)


class RegionEngine:
    """For images of ever new sizes: one graph takes them all, so that none stalls a stream."""

    def __init__(self, graph: TorchGraph | GraphFile, settings: Settings) -> None:
        network = _Network(graph, settings)
        self._request, self.description = network.compile().create_infer_request(), network.description

    def __call__(self, images: Sequence[Pixels]) -> list[Outputs]:
        return [_infer(self._request, image) for image in images]


class GlanceEngine:
    """For one frame at a few sizes. Those of the first frame get graphs of their own, as a camera keeps them."""

    def __init__(self, graph: TorchGraph | GraphFile, settings: Settings) -> None:
        self._network = network = _Network(graph, settings)
        self._fixed: dict[tuple[int, ...], Any] = {}
        self._free: dict[int, Any] = defaultdict(lambda: network.compile().create_infer_request())
        self.description = network.description

    def __call__(self, images: Sequence[Pixels]) -> list[Outputs]:
        if not self._fixed:
            shapes = [image.shape for image in images]
            requests = _side_by_side(self._network, [((1, *shape), 1) for shape in shapes])
            self._fixed = {shape: request for shape, (request,) in zip(shapes, requests, strict=True)}
        # A free graph is slow whenever its shape changes, so each level has its own.
        return [_infer(self._fixed.get(image.shape) or self._free[level], image) for level, image in enumerate(images)]


class CropEngine:
    """For many images of one size. Each core takes its own, which beats all cores on each."""

    def __init__(self, graph: TorchGraph | GraphFile, settings: Settings, size: Size) -> None:
        network, shape = _Network(graph, settings, size), (size[1], size[0], 3)
        streams = min(settings.usable_threads, MAX_STREAMS)
        # A user's model may take no batch, and may be large enough to be worth all cores when it has one image.
        self._batch = BATCH if isinstance(graph, TorchGraph) else 1
        self._singles, self._others = _side_by_side(
            network, [((1, *shape), streams), ((self._batch, *shape), streams if self._batch > 1 else 1)]
        )
        self.description = network.description
        for count in {1, streams, streams * self._batch}:  # the first run is slow, and belongs to start-up
            self([np.zeros(shape, np.uint8)] * count)

    def __call__(self, images: Sequence[Pixels]) -> list[Outputs]:
        answers: list[Outputs] = []
        while rest := images[len(answers) :]:
            if self._batch > 1 and len(rest) > (self._batch - 1) * len(self._others):
                answers += _infer_together(self._others, rest, self._batch)
            elif len(rest) > 1:
                answers += _infer_together(self._singles, rest, 1)
            else:
                answers.append(_infer((self._singles if self._batch > 1 else self._others)[0], rest[0]))
        return answers


def _side_by_side(network: _Network, shapes_and_streams: list[tuple[tuple[int, ...], int]]) -> list[list[Any]]:
    """Compiles them all at once, and gives each one's requests: one a stream."""
    with ThreadPoolExecutor() as pool:
        models = list(pool.map(network.compile, *zip(*shapes_and_streams, strict=True)))
    return [[model.create_infer_request() for _ in range(model.get_property("NUM_STREAMS"))] for model in models]


def _infer(request: Any, image: Pixels) -> Outputs:
    outputs = request.infer(np.require(image[None], requirements=["C", "W"]), share_inputs=True)
    return tuple(output[0] for output in outputs.values())


def _infer_together(requests: list[Any], images: Sequence[Pixels], batch: int) -> list[Outputs]:
    """As many of the images as the requests take at once. The last one is repeated to fill its batch."""
    filled = [*images, *[images[-1]] * (-len(images) % batch)][: batch * len(requests)]
    batches = np.stack(filled).reshape(-1, batch, *images[0].shape)
    for request, inputs in zip(requests, batches, strict=False):
        request.start_async(inputs, share_inputs=True)
    answers: list[Outputs] = []
    for request in requests[: len(batches)]:
        request.wait()
        answers += zip(*(tensor.data.copy() for tensor in request.output_tensors), strict=True)
    return answers[: len(images)]

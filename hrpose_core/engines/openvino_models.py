"""Brings torch modules and model files into OpenVINO, as models that take one uint8 BGR image."""

from __future__ import annotations

import contextlib
import shutil
import sys
import warnings
from pathlib import Path

from hrpose_core.arrays import Size
from hrpose_core.engines.protocols import GraphFile, TorchGraph
from hrpose_core.errors import WeightsError
from hrpose_core.files import drafting
from hrpose_core.weights.locations import cache_folder

# Importing openvino starts its usage reporting, unless that package looks absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

core = ov.Core()


def read_file(path: Path) -> ov.Model:
    try:
        return core.read_model(path)
    except RuntimeError as error:
        raise WeightsError(f"{path} is damaged, or not an ONNX or OpenVINO model that this runtime reads") from error


def from_file(graph: GraphFile, size: Size | None) -> ov.Model:
    model = read_file(graph.path)
    if graph.stop_at:
        model = _cut_short(model, graph.stop_at)
    width, height = size or (-1, -1)
    model.reshape([1, 3, height, width])
    steps = ov.preprocess.PrePostProcessor(model)
    image = steps.input()
    image.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    image.model().set_layout(ov.Layout("NCHW"))
    if graph.rgb:
        image.preprocess().reverse_channels()
    if (graph.mean, graph.spread) != (GraphFile.mean, GraphFile.spread):
        image.preprocess().convert_element_type(ov.Type.f32).mean(list(graph.mean)).scale(list(graph.spread))
    for output in range(len(model.outputs)):
        steps.output(output).tensor().set_element_type(ov.Type.f32)
    return steps.build()


def _cut_short(model: ov.Model, channels: tuple[int, ...]) -> ov.Model:
    biased = [op.output(0) for op in model.get_ordered_ops() if op.get_type_name() == "Add"]
    first = {output.partial_shape[1].max_length: output for output in reversed(biased)}
    return ov.Model([first[count] for count in channels], model.get_parameters())


def from_torch(graph: TorchGraph, size: Size | None, int8: bool) -> ov.Model:
    """Tracing takes ten seconds, so the result is cached under a hash of all that it depends on."""
    cached = cache_folder() / "graphs" / graph.key(ov.__version__, size, int8)
    with contextlib.suppress(RuntimeError):
        return core.read_model(cached / "model.xml")
    shutil.rmtree(cached, ignore_errors=True)  # in case it is damaged
    model = _trace(graph, size, int8)
    # A robot's disk may be read-only, and another node may have been quicker.
    with contextlib.suppress(OSError, RuntimeError), drafting(cached) as draft:
        draft.mkdir()
        ov.save_model(model, draft / "model.xml", compress_to_fp16=False)
    return model


def _trace(graph: TorchGraph, size: Size | None, int8: bool) -> ov.Model:
    import torch

    width, height = size or (64, 64)
    example = torch.zeros(1, height, width, 3, dtype=torch.uint8)
    module = graph.build(int8)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer's, about shapes that are meant to be constant
        traced = torch.jit.trace(module, example, check_trace=False)
        return ov.convert_model(traced, example_input=example, input=list(example.shape) if size else [1, -1, -1, 3])

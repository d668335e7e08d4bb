"""Brings torch modules and model files into OpenVINO, as models that take uint8 BGR images."""

from __future__ import annotations

import io
import sys
from pathlib import Path
from typing import Any

from hrpose_core.arrays import Size
from hrpose_core.engines.cache import cached
from hrpose_core.engines.protocols import GraphFile, Normalisation, TorchGraph
from hrpose_core.errors import WeightsError

# Importing openvino starts its usage reporting, unless that package looks absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

core = ov.Core()


def read_file(path: Path, content: bytes | None = None) -> ov.Model:
    try:
        return core.read_model(path if content is None else content)
    except RuntimeError as error:
        raise WeightsError(f"{path} is damaged, or not an ONNX or OpenVINO model that this runtime reads") from error


def from_file(graph: GraphFile, size: Size | None) -> ov.Model:
    model = read_file(graph.path, graph.content)
    if graph.stop_at:
        model = _cut_short(model, graph.stop_at)
    width, height = size or (-1, -1)
    model.reshape([1, height, width, 3] if graph.channels_last else [1, 3, height, width])
    steps = ov.preprocess.PrePostProcessor(model)
    image = steps.input()
    image.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    image.model().set_layout(ov.Layout("NHWC" if graph.channels_last else "NCHW"))
    wanted = graph.normalisation
    if wanted.rgb:
        image.preprocess().reverse_channels()
    if (wanted.mean, wanted.spread) != (Normalisation.mean, Normalisation.spread):
        image.preprocess().convert_element_type(ov.Type.f32).mean(list(wanted.mean)).scale(list(wanted.spread))
    for output in range(len(model.outputs)):
        steps.output(output).tensor().set_element_type(ov.Type.f32)
    return steps.build()


def _cut_short(model: ov.Model, channels: tuple[int, ...]) -> ov.Model:
    biased = [op.output(0) for op in model.get_ordered_ops() if op.get_type_name() == "Add"]
    first = {output.partial_shape[1].max_length: output for output in reversed(biased)}
    return ov.Model([first[count] for count in channels], model.get_parameters())


def from_torch(graph: TorchGraph, size: Size | None, int8: bool) -> ov.Model:
    """It takes any number of images of `size`, or else one of any size. Tracing takes ten seconds, so it is cached."""
    return cached(
        f"graphs/{graph.key(ov.__version__, size, int8)}",
        f"converting {graph.weights.name} for this processor, which takes about 10 s",
        lambda folder: ov.save_model(_convert(graph, size, int8), folder / "model.xml", compress_to_fp16=False),
        lambda folder: core.read_model(folder / "model.xml"),
    )


def compile_once(model: ov.Model, options: dict[str, Any], graph: TorchGraph, int8: bool) -> ov.CompiledModel:
    """Loading a compiled model from the cache takes a fifth of the time of compiling it."""
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    key = graph.key(ov.__version__, processor, str(model.input().partial_shape), int8, options)

    def export(folder: Path) -> None:
        blob = io.BytesIO()
        core.compile_model(model, "CPU", options).export_model(blob)
        (folder / "model.blob").write_bytes(blob.getvalue())

    def load(folder: Path) -> ov.CompiledModel:
        return core.import_model(io.BytesIO((folder / "model.blob").read_bytes()), "CPU", options)

    return cached(f"compiled/{key}", "", export, load)


def _convert(graph: TorchGraph, size: Size | None, int8: bool) -> ov.Model:
    """By way of ONNX: OpenVINO's converter for torch needs `torch.jit.trace`, which torch 2.16 lacks."""
    import torch

    from hrpose_core.networks.export import to_onnx

    onnx = io.BytesIO(to_onnx(graph.build(int8), size, torch.uint8))
    return ov.convert_model(onnx, input=[-1, size[1], size[0], 3] if size else [1, -1, -1, 3])

"""Fills Lightweight OpenPose from upstream's checkpoint or from Intel's OpenVINO files."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from hrpose_core.errors import WeightsError, first_line
from hrpose_core.networks.openpose import AFFINITIES, FEATURES, HEATMAPS, LightweightOpenPose
from hrpose_core.weights.torch_files import read_plain_tensors

Layer = tuple[Tensor, Tensor]
"""A convolution's kernel and bias."""


def load_openpose(path: Path) -> LightweightOpenPose:
    try:
        if path.suffix == ".xml":
            network, layers = LightweightOpenPose(intel=True), list(_intel_layers(path))
        else:
            network, layers = _read_upstream(path)
        convolutions = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
        for convolution, (kernel, bias) in zip(convolutions, layers, strict=True):
            convolution.load_state_dict({"weight": kernel, "bias": bias})
    except pickle.UnpicklingError as error:
        raise WeightsError(f"{path} is not a checkpoint of plain tensors, the only kind safe to load") from error
    except (OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError, ElementTree.ParseError) as error:
        raise WeightsError(f"{path} does not hold Lightweight OpenPose weights ({first_line(error)})") from error
    return network.eval()


def _read_upstream(path: Path) -> tuple[LightweightOpenPose, list[Layer]]:
    checkpoint = read_plain_tensors(path)
    if not isinstance(checkpoint, dict):
        raise ValueError("no state dict")
    state = {key.removeprefix("module."): value for key, value in checkpoint.get("state_dict", checkpoint).items()}
    refinements = len({key.split(".")[1] for key in state if key.startswith("refinement_stages.")})
    layers = [_upstream_layer(state, name) for name in _upstream_names(refinements)]
    return LightweightOpenPose(intel=False, refinements=refinements), layers


def _upstream_names(refinements: int) -> Iterator[str]:
    """Upstream's convolutions, in the order of ours."""
    heads = ("pafs.0.0", "pafs.1.0", "heatmaps.0.0", "heatmaps.1.0")
    yield "model.0.0"
    yield from (f"model.{block}.{layer}" for block in range(1, 12) for layer in (0, 3))
    yield "cpm.align.0"
    yield from (f"cpm.trunk.{block}.{layer}" for block in range(3) for layer in (0, 2))
    yield "cpm.conv.0"
    yield from (f"initial_stage.{name}" for name in ("trunk.0.0", "trunk.1.0", "trunk.2.0", *heads))
    trunk = [f"trunk.{block}.{layer}" for block in range(5) for layer in ("initial.0", "trunk.0.0", "trunk.1.0")]
    yield from (f"refinement_stages.{stage}.{name}" for stage in range(refinements) for name in (*trunk, *heads))


def _upstream_layer(state: dict[str, Tensor], name: str) -> Layer:
    kernel = state[f"{name}.weight"]
    bias = state.get(f"{name}.bias", torch.zeros(len(kernel)))
    if kernel.shape[1] == FEATURES + HEATMAPS + AFFINITIES:  # upstream joins a stage's inputs the other way round
        kernel = torch.cat(kernel.split((FEATURES, HEATMAPS, AFFINITIES), 1)[::-1], 1)
    block, index = name.rsplit(".", 1)
    norm = f"{block}.{int(index) + 1}"
    if f"{norm}.running_mean" not in state:
        return kernel, bias
    mean, variance, gain, shift = (
        state[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
    )
    return fuse_conv_bn_weights(kernel, bias, mean, variance, 1e-5, gain, shift)


def _intel_layers(path: Path) -> Iterator[Layer]:
    """Each convolution of the IR in file order, dequantised, with the bias that is added to it."""
    graph, blob = ElementTree.parse(path), path.with_suffix(".bin").read_bytes()
    nodes = {node.attrib["id"]: node for node in graph.iterfind("layers/layer")}
    edges = [edge.attrib for edge in graph.iterfind("edges/edge")]
    source = {(edge["to-layer"], int(edge["to-port"])): edge["from-layer"] for edge in edges}
    consumer = {edge["from-layer"]: edge["to-layer"] for edge in edges}

    def constant(user: str, port: int) -> Tensor:
        node = source[user, port]
        kind, data = nodes[node].attrib["type"], next(nodes[node].iter("data")).attrib
        if kind == "Const":
            dtype = {"f32": "<f4", "f16": "<f2", "u8": "u1", "i8": "i1"}[data["element_type"]]
            values = np.frombuffer(blob[int(data["offset"]) :][: int(data["size"])], dtype).astype(np.float32)
            return torch.from_numpy(values).reshape([int(n) for n in data["shape"].split(",") if n])
        if kind == "FakeQuantize":
            levels, low, high, out_low, out_high = (constant(node, port) for port in range(5))
            return (levels - low) / (high - low) * (out_high - out_low) + out_low
        return constant(node, 0)  # a Convert or a Reshape

    for key, node in nodes.items():
        if node.attrib["type"] in ("Convolution", "GroupConvolution"):
            kernel = constant(key, 1)
            yield kernel.reshape(len(kernel), -1, *kernel.shape[-2:]), constant(consumer[key], 1).flatten()

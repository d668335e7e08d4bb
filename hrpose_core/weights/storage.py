"""Saves and loads MPPose and the scout as safetensors files."""

from __future__ import annotations

from pathlib import Path

from safetensors.torch import load_file, save
from torch import nn

from hrpose_core.errors import WeightsError
from hrpose_core.networks.architectures import Architecture, MPPoseArchitecture
from hrpose_core.networks.graphs import Network, inference_graph
from hrpose_core.networks.mobile_mppose import MobileMPPose
from hrpose_core.networks.mppose import MPPose
from hrpose_core.networks.quantisation import Ranges, quantise
from hrpose_core.networks.scout import Scout
from hrpose_core.support.files import write_atomically
from hrpose_core.weights.header import make_header, read_architecture

_RANGE = "int8_range."


def build_network(architecture: Architecture) -> Network:
    if not isinstance(architecture, MPPoseArchitecture):
        return Scout(architecture)
    return MobileMPPose(architecture) if architecture.backbone == "mobilenet" else MPPose(architecture)


def save_weights(path: Path, network: Network, ranges: Ranges | None = None) -> None:
    """Kernels and matrices are stored as float16. Without `ranges`, the file cannot run in int8."""
    tensors = {name: value.half() if value.ndim > 1 else value for name, value in network.state_dict().items()}
    tensors |= {_RANGE + name: extremes for name, extremes in (ranges or {}).items()}
    tensors = {name: value.cpu().contiguous() for name, value in tensors.items()}
    write_atomically(path, save(tensors, make_header(network.architecture)))


def load_weights(path: Path, kind: type[Architecture]) -> tuple[Network, Ranges]:
    network, tensors = build_network(read_architecture(path, kind)), load_file(path)
    ranges = {name.removeprefix(_RANGE): tensors.pop(name) for name in list(tensors) if name.startswith(_RANGE)}
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise WeightsError(f"the tensors in {path} do not fit the architecture that it names") from error
    return network.eval(), ranges


def load_graph(path: Path, kind: type[Architecture], int8: bool) -> nn.Module:
    network, ranges = load_weights(path, kind)
    return quantise(inference_graph(network), ranges if int8 else {})

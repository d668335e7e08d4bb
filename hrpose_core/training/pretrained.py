"""Where a run begins: earlier weights of its network, or timm's `mobilenetv4_conv_small` for its trunk."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from hrpose_core.errors import WeightsError, first_line
from hrpose_core.networks.graphs import Network
from hrpose_core.networks.mobilenet import Trunk
from hrpose_core.weights.storage import load_weights

_BLOCKS_BY_STAGE = (2, 2, 6, 6)
_PARTS = ("dw_start", "pw_exp", "dw_mid", "pw_proj")
_NORM = ("weight", "bias", "running_mean", "running_var")


def start_from(network: Network, paths: Sequence[Path]) -> None:
    """Load the mean of the files. Runs that follow each other end in one basin, whose middle is often better."""
    states = [_fitted(network, path) for path in paths]
    network.load_state_dict({name: sum(state[name] for state in states) / len(states) for name in states[0]})


def _fitted(network: Network, path: Path) -> dict[str, Tensor]:
    """The convolutions carry over between input sizes; the bins then start afresh."""
    tensors, own = load_weights(path, type(network.architecture))[0].state_dict(), network.state_dict()
    unlike = [name for name in own.keys() & tensors.keys() if tensors[name].shape != own[name].shape]
    if own.keys() != tensors.keys() or not all("_bins." in name for name in unlike):
        raise WeightsError(f"{path} has another architecture than this run; only the input size may differ")
    return tensors | {name: value for name, value in own.items() if unlike and "_bins." in name}


def load_imagenet_trunk(trunk: Trunk, path: Path) -> None:
    blocks = [f"blocks.{stage}.{block}" for stage, count in enumerate(_BLOCKS_BY_STAGE) for block in range(count)]
    pairs = [("conv_stem", "bn1")]
    for block in blocks:
        pairs += [
            (f"{block}.conv", f"{block}.bn1"),
            *((f"{block}.{part}.conv", f"{block}.{part}.bn") for part in _PARTS),
        ]
    convolutions, norms = ([m for m in trunk.modules() if isinstance(m, kind)] for kind in (nn.Conv2d, nn.BatchNorm2d))
    try:
        tensors = load_file(path)
        present = [pair for pair in pairs if f"{pair[0]}.weight" in tensors]
        for convolution, norm, (convolution_name, norm_name) in zip(convolutions, norms, present, strict=True):
            convolution.load_state_dict({"weight": tensors[f"{convolution_name}.weight"]})
            norm.load_state_dict({name: tensors[f"{norm_name}.{name}"] for name in _NORM})
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise WeightsError(f"{path} does not hold timm's mobilenetv4_conv_small ({first_line(error)})") from error

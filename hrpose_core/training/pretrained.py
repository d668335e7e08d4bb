"""Starts a trunk from ImageNet weights: timm's `mobilenetv4_conv_small`."""

from __future__ import annotations

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from hrpose_core.errors import WeightsError, first_line
from hrpose_core.networks.mobilenet import Trunk

_BLOCKS_BY_STAGE = (2, 2, 6, 6)
_PARTS = ("dw_start", "pw_exp", "dw_mid", "pw_proj")
_NORM = ("weight", "bias", "running_mean", "running_var")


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

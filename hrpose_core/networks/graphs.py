"""Trained networks rewritten for inference: uint8 BGR in, and nothing computed that can be folded away."""

from __future__ import annotations

import copy
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hrpose_core.arrays import GREY
from hrpose_core.networks.layers import SPREAD
from hrpose_core.networks.mppose import BINS_PER_PIXEL, CEAM, MPPose
from hrpose_core.networks.scout import Scout, reach

PEAK_REACH = 6
"""Pixels on each side of the likeliest bin that count as the same answer."""


class _Graph(nn.Module):
    def __init__(self, network: MPPose | Scout) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).eval()
        _fold(self.network)
        first = next(module for module in self.network.modules() if isinstance(module, nn.Conv2d))
        first.weight.data = first.weight.data.flip(1) / SPREAD
        self.eval().requires_grad_(False)

    def run(self, bgr: Tensor) -> Tensor:
        return self.network(bgr.permute(0, 3, 1, 2).float() - GREY)  # the shift stays, as padding must be grey


class ScoutGraph(_Graph):
    """Returns each cell's score, [images, h, w], and reach, [images, 4, h, w]."""

    outputs = ("scores", "reach")

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor]:
        answer = self.run(bgr).float()
        return answer[:, 0].sigmoid(), reach(answer)


class MPPoseGraph(_Graph):
    """Returns x and y in the crop's pixels, [images, joints, 2], the joints' scores, and the pose's, [images, 1]."""

    outputs = ("joints", "joint_scores", "score")

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x_bins, y_bins, verdict = (logits.float() for logits in self.run(bgr)[:3])
        (x, x_mass), (y, y_mass), verdict = _peak(x_bins), _peak(y_bins), verdict.sigmoid()
        return torch.stack((x, y), 2), verdict[:, :-1] * (x_mass * y_mass).sqrt(), verdict[:, -1:]


def _peak(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The mean position of the probability around the likeliest bin, and how much of it lies there."""
    bins, likeliest = torch.arange(int(logits.shape[-1]), device=logits.device).float(), logits.argmax(-1).float()
    offsets = bins - likeliest[..., None]
    near = logits.softmax(-1) * (offsets.abs() <= PEAK_REACH * BINS_PER_PIXEL)
    mass = near.sum(-1)
    return (likeliest + (near * offsets).sum(-1) / mass + 0.5) / BINS_PER_PIXEL - 0.5, mass


def inference_graph(network: MPPose | Scout) -> nn.Module:
    return MPPoseGraph(network) if isinstance(network, MPPose) else ScoutGraph(network)


class _WholeCEAM(nn.Module):
    """A CEAM block on all channels, with zero weights for the kept ones: cheaper than picking them out."""

    def __init__(self, block: CEAM) -> None:
        super().__init__()
        self.block = block
        expand, shrink = block.expand.get_submodule("0"), block.shrink.get_submodule("0")
        for convolution, name, axis in ((expand, "weight", 1), (shrink, "weight", 0), (shrink, "bias", 0)):
            worked = convolution.get_parameter(name).unflatten(axis, (block.split[0], -1))
            whole = torch.stack((torch.zeros_like(worked), worked), axis + 1).flatten(axis, axis + 2)
            setattr(convolution, name, nn.Parameter(whole))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.block.update(x)


def _fold(module: nn.Module) -> None:
    for name, child in list(module.named_children()):
        _fold(child)
        if isinstance(child, CEAM):
            setattr(module, name, _WholeCEAM(child))
        elif isinstance(child, nn.BatchNorm2d):  # always second in a `conv`
            setattr(module, "0", fuse_conv_bn_eval(cast(nn.Conv2d, module.get_submodule("0")), child))
            setattr(module, name, nn.Identity())

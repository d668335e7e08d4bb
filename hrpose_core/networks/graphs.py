"""Trained networks rewritten for inference: uint8 BGR in, and nothing computed that can be folded away."""

from __future__ import annotations

import copy
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hrpose_core.arrays import GREY
from hrpose_core.networks.layers import SPREAD
from hrpose_core.networks.mppose import CEAM, MPPose
from hrpose_core.networks.scout import Scout, reach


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

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor]:
        answer = self.run(bgr).float()
        return answer[:, 0].sigmoid(), reach(answer)


class MPPoseGraph(_Graph):
    """Returns the probabilities of the x bins, the y bins and the verdict."""

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, y, verdict, _ = self.run(bgr)
        return x.softmax(-1), y.softmax(-1), verdict.sigmoid()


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

"""Trained networks rewritten for inference: uint8 BGR in, and nothing computed that can be folded away."""

from __future__ import annotations

import copy
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hrpose_core.arrays import GREY
from hrpose_core.networks.decoding import read_bins, read_peaks, soft_argmax
from hrpose_core.networks.layers import SPREAD
from hrpose_core.networks.mobile_mppose import MobileMPPose
from hrpose_core.networks.mppose import CEAM, MPPose
from hrpose_core.networks.scout import Scout, edge_distances

Network = MPPose | MobileMPPose | Scout


class _Graph(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).eval()
        _fold(self.network)
        first = next(module for module in self.network.modules() if isinstance(module, nn.Conv2d))
        first.weight.data = first.weight.data.flip(1) / SPREAD
        self.eval().requires_grad_(False)

    def run(self, bgr: Tensor) -> Any:
        return self.network(bgr.permute(0, 3, 1, 2).float() - GREY)  # the shift stays, as padding must be grey


class ScoutGraph(_Graph):
    """Returns each cell's score, [images, h, w], and its edge distances, [images, 4, h, w]."""

    outputs = ("scores", "reach")

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor]:
        answer = self.run(bgr).float()
        return answer[:, 0].sigmoid(), edge_distances(answer)


class MPPoseGraph(_Graph):
    """Returns x and y in the crop's pixels, [images, joints, 2], the joints' scores, and the pose's, [images, 1]."""

    outputs = ("joints", "joint_scores", "score")

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps, verdict, bins = self.run(bgr)
        if isinstance(self.network, MobileMPPose):
            xy, mass = soft_argmax(maps.float())
        elif cast(MPPose, self.network).architecture.reads_bins:
            xy, mass = read_bins(bins[0].float(), bins[1].float())
        else:
            xy, mass = read_peaks(maps.float())
        verdict = verdict.float().sigmoid()
        return xy, verdict[:, :-1] * mass, verdict[:, -1:]


def inference_graph(network: Network) -> nn.Module:
    return ScoutGraph(network) if isinstance(network, Scout) else MPPoseGraph(network)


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
        elif isinstance(child, nn.BatchNorm2d | nn.SyncBatchNorm):  # always second in a `conv`
            setattr(module, "0", fuse_conv_bn_eval(cast(nn.Conv2d, module.get_submodule("0")), child))
            setattr(module, name, nn.Identity())

"""Trained networks rewritten for inference: uint8 BGR in, and nothing computed that can be folded away."""

from __future__ import annotations

import copy
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hrpose_core.arrays import GREY
from hrpose_core.networks.layers import SPREAD
from hrpose_core.networks.mobile_mppose import MobileMPPose
from hrpose_core.networks.mppose import BINS_PER_PIXEL, CEAM, MAP_STRIDE, MPPose
from hrpose_core.networks.scout import Scout, edge_distances

Network = MPPose | MobileMPPose | Scout

PEAK_RADIUS = 8
"""Pixels on each side of the likeliest place that count as the same answer."""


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
        if cast(MPPose, self.network).architecture.reads_bins:
            xy, mass = read_bins(bins[0].float(), bins[1].float())
        else:
            xy, mass = read_maps(maps.float())
        verdict = verdict.float().sigmoid()
        return xy, verdict[:, :-1] * mass, verdict[:, -1:]


def read_bins(x_logits: Tensor, y_logits: Tensor) -> tuple[Tensor, Tensor]:
    radius = PEAK_RADIUS * BINS_PER_PIXEL
    (x, x_mass), (y, y_mass) = (_centroid(bins.softmax(-1), bins, radius) for bins in (x_logits, y_logits))
    return (torch.stack((x, y), 2) + 0.5) / BINS_PER_PIXEL - 0.5, (x_mass * y_mass).sqrt()


def read_maps(logits: Tensor) -> tuple[Tensor, Tensor]:
    cells, radius = logits.flatten(2).softmax(-1).reshape(logits.shape), PEAK_RADIUS // MAP_STRIDE
    smooth = F.avg_pool2d(cells, 3, 1, 1)
    by_column, by_row = smooth.amax(2), smooth.amax(3)
    near_columns, near_rows = ((_offsets(peaks).abs() <= radius).float() for peaks in (by_column, by_row))
    x, mass = _centroid((near_rows[..., None, :] @ cells)[..., 0, :], by_column, radius)
    y, _ = _centroid((cells @ near_columns[..., None])[..., 0], by_row, radius)
    return (torch.stack((x, y), 2) + 0.5) * MAP_STRIDE - 0.5, mass


def _offsets(peaks: Tensor) -> Tensor:
    """How far each place on the last axis is from the highest."""
    return torch.arange(int(peaks.shape[-1]), device=peaks.device).float() - peaks.argmax(-1, keepdim=True).float()


def _centroid(probabilities: Tensor, peaks: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """The mean place of the probability around the highest of `peaks`, and how much of it lies there."""
    offsets = _offsets(peaks)
    near = probabilities * (offsets.abs() <= radius)
    mass = near.sum(-1)
    return (near * offsets).sum(-1) / (mass + 1e-6) - offsets[..., 0], mass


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

"""MPPose (Peng et al., 2025): a multi-path network of CEAM blocks that reads one person a crop."""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hrpose_core.anatomy.skeleton import SKELETONS
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.networks.layers import conv, depthwise, enlarge, separable

MAP_STRIDE = 4
BINS_PER_PIXEL = 2
BLOCKS_PER_MODULE = 3
MODULES_PER_STAGE = (2, 4, 2)


class PoseLogits(NamedTuple):
    """Bin i covers i/2 to (i+1)/2 pixels from the crop's edge."""

    maps: Tensor  # [people, joints, height / 4, width / 4]
    verdict: Tensor  # [people, joints + 1]: each joint is in view; then the pose's expected OKS
    bins: tuple[Tensor, ...] = ()  # x [people, joints, 2 * width] and y [people, joints, 2 * height], if it has any


class CEAM(nn.Module):
    """A shuffle block whose worked half is expanded, filtered, weighted by channel and shrunk.

    A channel shuffle rotates the bits of the channel's index, so block number `turn` after a
    run of shuffles works on the channels whose `turn`-th highest bit is set. Picking those
    channels where they lie gives the same network without moving any.
    """

    def __init__(self, channels: int, turn: int, expansion: int, attention: bool) -> None:
        super().__init__()
        half, wide = channels // 2, channels // 2 * expansion
        self.split = (2**turn, 2, half // 2**turn)
        self.expand = conv(half, wide)
        self.filter = depthwise(wide, relu=True)
        self.attention = channel_attention(wide, max(half // 3, 4)) if attention else None
        self.shrink = conv(wide, half, relu=False)
        nn.init.constant_(self.shrink.get_parameter("1.weight"), 0.3)  # start near the identity

    def update(self, worked: Tensor) -> Tensor:
        y = self.filter(self.expand(worked))
        if self.attention is not None:
            y = y * self.attention(y.mean((2, 3)))[:, :, None, None]
        return self.shrink(y)

    def forward(self, x: Tensor) -> Tensor:
        kept, worked = x.permute(0, 2, 3, 1).unflatten(3, self.split).unbind(4)
        update = self.update(worked.flatten(3).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return torch.stack((kept, worked + update.reshape(worked.shape)), 4).flatten(3).permute(0, 3, 1, 2)


def channel_attention(channels: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid())


class CrossResolutionFusion(nn.Module):
    """Each branch receives the sum of all branches, brought to its size and width."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.paths = nn.ModuleDict()
        for source, inputs in enumerate(widths):
            for target, outputs in enumerate(widths):
                if source != target:
                    halvings = (depthwise(inputs, stride=2) for _ in range(target - source))
                    self.paths[f"{source}to{target}"] = nn.Sequential(*halvings, conv(inputs, outputs, relu=False))

    def forward(self, branches: list[Tensor]) -> list[Tensor]:
        fused = []
        for target, total in enumerate(branches):
            for source in range(target):
                total = total + self.paths[f"{source}to{target}"](branches[source])
            coarser = None  # summed from the coarsest up, so that only one map is enlarged to full size
            for source in range(len(branches) - 1, target, -1):
                y = self.paths[f"{source}to{target}"](branches[source])
                coarser = enlarge(y if coarser is None else y + coarser, 2)
            fused.append(F.relu(total if coarser is None else total + coarser))
        return fused


class Exchange(nn.Module):
    """One of Peng et al.'s modules: CEAM blocks on the lowest branches, then cross-resolution fusion."""

    def __init__(self, widths: list[int], architecture: MPPoseArchitecture) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                *(
                    CEAM(width, turn, architecture.expansion, architecture.attention)
                    for turn in range(BLOCKS_PER_MODULE)
                )
            )
            for width in widths[-architecture.worked_branches :]
        )
        self.fusion = CrossResolutionFusion(widths)

    def forward(self, branches: list[Tensor]) -> list[Tensor]:
        idle = len(branches) - len(self.blocks)
        worked = [blocks(x) for blocks, x in zip(self.blocks, branches[idle:], strict=True)]
        return self.fusion(branches[:idle] + worked)


class Stage(nn.Module):
    """Works on half of each branch. Same-resolution fusion joins the rest with what earlier stages set aside."""

    def __init__(self, widths: list[int], modules: int, earlier: int, architecture: MPPoseArchitecture) -> None:
        super().__init__()
        halves = [width // 2 for width in widths]
        self.exchanges = nn.Sequential(*(Exchange(halves, architecture) for _ in range(modules)))
        self.merges = nn.ModuleList(conv(half, half) for half in halves[:earlier])

    def forward(self, branches: list[Tensor], earlier: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        halves = [[half.contiguous(memory_format=torch.channels_last) for half in x.chunk(2, 1)] for x in branches]
        kept, worked = [half[0] for half in halves], self.exchanges([half[1] for half in halves])
        for branch, merge in enumerate(self.merges):
            kept[branch] = merge(kept[branch] + earlier[branch])
        return [_shuffle(k, w) for k, w in zip(kept, worked, strict=True)], kept


def _shuffle(a: Tensor, b: Tensor) -> Tensor:
    """Concatenate so that the next split takes half of each; order within a half is only a renaming."""
    (a0, a1), (b0, b1) = a.chunk(2, 1), b.chunk(2, 1)
    return torch.cat((a0, b0, a1, b1), 1)


class Stem(nn.Module):
    """A strided convolution and a strided shuffle block, then the first two branches."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.conv = conv(3, 32, 3, 2)
        self.left = separable(32, 64, 2)
        self.right = nn.Sequential(conv(32, 32), separable(32, 64, 2))
        self.high = conv(128, widths[0])
        self.low = separable(128, widths[1], 2)

    def forward(self, image: Tensor) -> list[Tensor]:
        x = self.conv(image)
        x = torch.cat((self.left(x), self.right(x)), 1)
        return [self.high(x), self.low(x)]


class Head(nn.Module):
    """Gathers the branches from coarse to fine into joint maps, then classifies x and y."""

    def __init__(self, widths: list[int], architecture: MPPoseArchitecture) -> None:
        super().__init__()
        joints, self.pooled = len(SKELETONS[architecture.skeleton].joints), architecture.pooled_bins
        height, width = architecture.height, architecture.width
        self.gather = nn.ModuleList(separable(c, widths[max(branch - 1, 0)]) for branch, c in enumerate(widths))
        self.maps = nn.Conv2d(widths[0], joints, 1)
        rows, columns = centres(height, MAP_STRIDE), centres(width, MAP_STRIDE)
        if not self.pooled:
            rows, columns = torch.meshgrid(rows, columns, indexing="ij")
        self.x_bins = _bins(columns.flatten(), width)
        self.y_bins = _bins(rows.flatten(), height)
        self.judge = nn.Sequential(nn.Linear(widths[-1] + joints, 128), nn.ReLU(), nn.Linear(128, joints + 1))

    def forward(self, branches: list[Tensor]) -> PoseLogits:
        y = self.gather[-1](branches[-1])
        for branch in range(len(branches) - 2, -1, -1):
            y = self.gather[branch](branches[branch] + enlarge(y, 2))
        maps = self.maps(y)
        heat = F.relu(maps)
        columns, rows = (heat.sum(2), heat.sum(3)) if self.pooled else (heat.flatten(2), heat.flatten(2))
        evidence = torch.cat((branches[-1].mean((2, 3)), (heat.amax((2, 3)).detach() + 1).log()), 1)
        return PoseLogits(maps, self.judge(evidence), (self.x_bins(columns), self.y_bins(rows)))


def centres(length: int, pitch: float, device: torch.device | None = None) -> Tensor:
    """Distances from the edge to the middle of each cell, where cells of `pitch` pixels cover `length`."""
    return (torch.arange(round(length / pitch), device=device) + 0.5) * pitch


def _bins(cells: Tensor, length: int) -> nn.Linear:
    """A classifier that starts as smoothed row or column sums, so it is useful from the first step."""
    layer = nn.Linear(len(cells), BINS_PER_PIXEL * length)
    distance = centres(length, 1 / BINS_PER_PIXEL)[:, None] - cells
    weight = 0.15 * torch.exp(-distance.square() / (2 * 2.5**2))
    layer.weight.data = weight * (weight > 1e-6)  # denormals would slow a CPU tenfold
    layer.bias.data.zero_()
    return layer


class MPPose(nn.Module):
    """Takes normalised RGB crops, [people, 3, height, width]."""

    def __init__(self, architecture: MPPoseArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths = [architecture.channels * 2**branch for branch in range(4)]
        self.stem = Stem(widths)
        self.stages = nn.ModuleList(
            Stage(widths[: stage + 2], modules, stage + 1 if stage else 0, architecture)
            for stage, modules in enumerate(MODULES_PER_STAGE)
        )
        self.transitions = nn.ModuleList(separable(widths[branch], widths[branch + 1], 2) for branch in (1, 2))
        self.head = Head(widths, architecture)

    def forward(self, crops: Tensor) -> PoseLogits:
        branches, kept = self.stages[0](self.stem(crops), [])
        for transition, stage in zip(self.transitions, self.stages[1:], strict=True):
            branches, kept = stage([*branches, transition(branches[-1])], kept)
        return self.head(branches)

"""int8 convolutions for runtimes that have them, from activation ranges measured on training images."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Ranges = dict[str, Tensor]
"""By the name of each convolution of an inference graph: its lowest, highest and mean input, [3, channels].

Weights before format 3 have only the lowest and highest of all channels, [2].
"""

WEIGHT_LEVELS = 63  # 7 bits, because x86 processors without VNNI overflow on 8
QUIETEST_SHARE = 0.02
"""A channel's range counts as at least this share of the widest, since one that was quiet may be louder in use."""


def measure_ranges(graph: nn.Module, batches: Iterable[Tensor]) -> Ranges:
    by_batch = defaultdict(list)

    def measure(name: str, inputs: Tensor) -> None:
        by_batch[name].append(torch.stack((inputs.amin((0, 2, 3)), inputs.amax((0, 2, 3)), inputs.mean((0, 2, 3)))))

    hooks = [
        module.register_forward_pre_hook(lambda _, inputs, name=name: measure(name, inputs[0]))
        for name, module in graph.named_modules()
        if isinstance(module, nn.Conv2d)
    ]
    for batch in batches:
        graph(batch)
    for hook in hooks:
        hook.remove()
    ranges = {}
    for name, measured in by_batch.items():
        lows, highs, means = torch.stack(measured, 1)
        ranges[name] = torch.stack((lows.amin(0), highs.amax(0), means.mean(0)))
    return ranges


def quantise(graph: nn.Module, ranges: Ranges) -> nn.Module:
    """Mark the graph's convolutions, in place, with the rounding that an int8 runtime then does for real."""
    for name, measured in ranges.items():
        convolution = cast(nn.Conv2d, graph.get_submodule(name))
        if measured.ndim == 1:
            graph.set_submodule(name, _Int8Convolution(convolution, *measured.tolist()))
        else:
            graph.set_submodule(name, _BalancedInt8Convolution(convolution, *measured))
    return graph


def round_keeping_sums(kernels: Tensor) -> Tensor:
    """An edge filter sums to zero. With each tap rounded alone, it would answer to brightness too."""
    taps = kernels.flatten(2)
    remainders = taps - taps.floor()
    ranks = remainders.argsort(descending=True).argsort()
    return (taps.floor() + (ranks < remainders.sum(-1, keepdim=True).round())).reshape(kernels.shape)


class _Int8Convolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, low: float, high: float) -> None:
        super().__init__()
        self.convolution = convolution
        self.levels = (-128, 127) if low < 0 else (0, 255)
        self.step = max(-low, high, 1e-6) / self.levels[1]
        self.weight_steps = _largest_taps(convolution.weight) / WEIGHT_LEVELS
        steps = self.weight_steps[:, None, None, None]
        convolution.weight.data = steps * round_keeping_sums(convolution.weight.data / steps)
        self.zeros = torch.zeros(len(self.weight_steps), dtype=torch.int32)

    def forward(self, x: Tensor) -> Tensor:
        c = self.convolution
        x = torch.fake_quantize_per_tensor_affine(x, self.step, 0, *self.levels)
        weight = torch.fake_quantize_per_channel_affine(c.weight, self.weight_steps, self.zeros, 0, -128, 127)
        return F.conv2d(x, weight, c.bias, c.stride, c.padding, c.dilation, c.groups)


class _BalancedInt8Convolution(nn.Module):
    """All input channels share one step, so a loud one would leave few levels to the rest.

    Each gets a gain that the kernels undo (Xiao et al., 2023), and the bias makes up for what rounding the kernels
    does to the mean input (Nagel et al., 2019).
    """

    def __init__(self, convolution: nn.Conv2d, lows: Tensor, highs: Tensor, means: Tensor) -> None:
        super().__init__()
        groups, kernels = convolution.groups, convolution.weight.data
        gains = _balancing_gains(kernels, groups, torch.maximum(-lows, highs))
        exact = (kernels.unflatten(0, (groups, -1)) / gains.view(groups, 1, -1, 1, 1)).flatten(0, 1)
        convolution.weight.data = exact
        self.gains = gains.view(1, -1, 1, 1)
        self.rounded = _Int8Convolution(convolution, (gains * lows).min().item(), (gains * highs).max().item())
        lost = (exact - convolution.weight.data).sum((2, 3), keepdim=True)
        shift = F.conv2d(self.gains * means.view_as(self.gains), lost, convolution.bias, groups=groups)
        convolution.bias = nn.Parameter(shift.flatten(), requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.rounded(x * self.gains)


def _balancing_gains(kernels: Tensor, groups: int, magnitudes: Tensor) -> Tensor:
    """By input channel: the gains that leave half of the channels' imbalance in the inputs, and half in the kernels."""
    magnitudes = magnitudes.clamp(min=QUIETEST_SHARE * magnitudes.max().clamp(min=1e-6))
    shares = kernels.abs() / _largest_taps(kernels)[:, None, None, None]
    largest_shares = shares.unflatten(0, (groups, -1)).amax((1, 3, 4)).flatten().clamp(min=1e-3)
    return (largest_shares / magnitudes).sqrt()


def _largest_taps(kernels: Tensor) -> Tensor:
    return kernels.abs().amax((1, 2, 3)).clamp(min=1e-8)

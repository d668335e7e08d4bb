"""int8 convolutions for runtimes that have them, from activation ranges measured on training images."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Ranges = dict[str, Tensor]
"""The lowest and highest input of each convolution of an inference graph, by the convolution's name."""

WEIGHT_LEVELS = 63  # 7 bits, because x86 processors without VNNI overflow on 8


def measure_ranges(graph: nn.Module, batches: Iterable[Tensor]) -> Ranges:
    """Each batch's extremes, averaged: one freak image then costs no precision."""
    extremes = defaultdict(list)
    hooks = [
        module.register_forward_pre_hook(lambda _, inputs, name=name: extremes[name].append(inputs[0].aminmax()))
        for name, module in graph.named_modules()
        if isinstance(module, nn.Conv2d)
    ]
    for batch in batches:
        graph(batch)
    for hook in hooks:
        hook.remove()
    return {name: torch.tensor(pairs).mean(0) for name, pairs in extremes.items()}


def quantise(graph: nn.Module, ranges: Ranges) -> nn.Module:
    """Mark the graph's convolutions, in place, with the rounding that an int8 runtime then does for real."""
    for name, extremes in ranges.items():
        parent, _, child = name.rpartition(".")
        convolution = cast(nn.Conv2d, graph.get_submodule(name))
        setattr(graph.get_submodule(parent), child, _Int8Convolution(convolution, *extremes.tolist()))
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
        self.weight_steps = convolution.weight.abs().amax((1, 2, 3)).clamp(min=1e-8) / WEIGHT_LEVELS
        steps = self.weight_steps[:, None, None, None]
        convolution.weight.data = steps * round_keeping_sums(convolution.weight.data / steps)
        self.zeros = torch.zeros(len(self.weight_steps), dtype=torch.int32)

    def forward(self, x: Tensor) -> Tensor:
        c = self.convolution
        x = torch.fake_quantize_per_tensor_affine(x, self.step, 0, *self.levels)
        weight = torch.fake_quantize_per_channel_affine(c.weight, self.weight_steps, self.zeros, 0, -128, 127)
        return F.conv2d(x, weight, c.bias, c.stride, c.padding, c.dilation, c.groups)

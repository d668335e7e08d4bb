"""A network's size and work, counted as the MPPose paper counts them."""

from __future__ import annotations

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from hrpose_core.arrays import Size


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def count_multiply_adds(network: nn.Module, size: Size) -> int:
    """Counts the multiply-adds of convolutions and linear layers for one image. Papers call these FLOPs."""
    with FlopCounterMode(display=False) as counter:
        network.eval()(torch.zeros(1, 3, size[1], size[0]))
    return counter.get_total_flops() // 2

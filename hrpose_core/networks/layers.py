"""Building blocks that the networks share."""

from __future__ import annotations

import torch.nn.functional as F
from torch import Tensor, nn

from hrpose_core.arrays import GREY

SPREAD = 58


def conv(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    """Convolution, batch norm and, unless turned off, ReLU."""
    layers = [
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, nn.ReLU()) if relu else nn.Sequential(*layers)


def depthwise(channels: int, kernel: int = 3, stride: int = 1, *, relu: bool = False) -> nn.Sequential:
    return conv(channels, channels, kernel, stride, groups=channels, relu=relu)


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(depthwise(inputs, stride=stride), conv(inputs, outputs))


def enlarge(x: Tensor, factor: int) -> Tensor:
    return F.interpolate(x, scale_factor=float(factor), mode="nearest")


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.body = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def normalise(bgr: Tensor) -> Tensor:
    """uint8 BGR [images, height, width, 3] as the scout and MPPose are trained on it."""
    return ((bgr.flip(-1).float() - GREY) / SPREAD).permute(0, 3, 1, 2)

"""Lightweight OpenPose (Osokin, 2018) for inference: batch norm is already folded into the weights."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from hrpose_core.networks.layers import Residual

FEATURES, HEATMAPS, AFFINITIES = 128, 19, 38


def _conv(
    inputs: int, outputs: int, kernel: int = 1, activation: type[nn.Module] = nn.ReLU, **options: int
) -> nn.Sequential:
    padding = options.get("dilation", 1) * (kernel // 2)
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding=padding, **options), activation())  # type: ignore[arg-type]


def _separable(inputs: int, outputs: int, activation: type[nn.Module] = nn.ReLU, **options: int) -> nn.Sequential:
    return nn.Sequential(
        _conv(inputs, inputs, 3, activation, groups=inputs, **options), _conv(inputs, outputs, 1, activation)
    )


def _refinement_block(inputs: int) -> nn.Sequential:
    return nn.Sequential(
        _conv(inputs, FEATURES), Residual(_conv(FEATURES, FEATURES, 3), _conv(FEATURES, FEATURES, 3, dilation=2))
    )


class _Stage(nn.Module):
    def __init__(self, trunk: list[nn.Sequential], hidden: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*trunk)
        self.affinities = nn.Sequential(_conv(FEATURES, hidden), nn.Conv2d(hidden, AFFINITIES, 1))
        self.heatmaps = nn.Sequential(_conv(FEATURES, hidden), nn.Conv2d(hidden, HEATMAPS, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.trunk(x)
        return self.affinities(x), self.heatmaps(x)


class LightweightOpenPose(nn.Module):
    """Takes uint8 BGR, [images, height, width, 3]; returns affinity fields and heatmaps at stride 8.

    Intel's variant differs from upstream's after the backbone: ELU, and one more 1 x 1 convolution.
    """

    def __init__(self, intel: bool, refinements: int = 1) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            _conv(3, 32, 3, stride=2),
            *(_separable(32, 64), _separable(64, 128, stride=2), _separable(128, 128)),
            *(_separable(128, 256, stride=2), _separable(256, 256), _separable(256, 512)),
            _separable(512, 512, dilation=2),
            *(_separable(512, 512) for _ in range(4)),
        )
        extra = [_conv(FEATURES, FEATURES, 1, nn.ELU)] if intel else []
        self.neck = nn.Sequential(
            _conv(512, FEATURES, 1, nn.ELU if intel else nn.ReLU),
            Residual(*extra, *(_separable(FEATURES, FEATURES, nn.ELU) for _ in range(3))),
            _conv(FEATURES, FEATURES, 3),
        )
        self.initial = _Stage([_conv(FEATURES, FEATURES, 3) for _ in range(3)], hidden=512)
        widths = [AFFINITIES + HEATMAPS + FEATURES, *[FEATURES] * 4]
        self.refinements = nn.ModuleList(
            _Stage([_refinement_block(width) for width in widths], hidden=FEATURES) for _ in range(refinements)
        )

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor]:
        features = self.neck(self.backbone((bgr.permute(0, 3, 1, 2).float() - 128) / 256))
        maps = self.initial(features)
        for stage in self.refinements:
            maps = stage(torch.cat((*maps, features), 1))
        return maps

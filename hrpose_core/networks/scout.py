"""The scout: a small heatmap network that finds people in a shrunken frame."""

from __future__ import annotations

import torch.nn.functional as F
from torch import Tensor, nn

from hrpose_core.networks.architectures import ScoutArchitecture
from hrpose_core.networks.layers import Residual, conv, depthwise, enlarge, separable

CELLS_PER_FEATURE = 4  # each feature at stride 8 answers for 2 x 2 cells


def _block(inputs: int, wide: int, outputs: int, before: int = 0, within: int = 0, stride: int = 1) -> nn.Module:
    """An inverted bottleneck, with depthwise kernels of size `before` and `within` its wide part; 0 is none."""
    layers = [
        *([depthwise(inputs, before)] if before else []),
        conv(inputs, wide),
        *([depthwise(wide, within, stride, relu=True)] if within else []),
        conv(wide, outputs, relu=False),
    ]
    return Residual(*layers) if stride == 1 else nn.Sequential(*layers)


class Trunk(nn.Module):
    """MobileNetV4-Conv-Small (Qin et al., 2024) without its classifier, so that ImageNet weights fit it."""

    def __init__(self) -> None:
        super().__init__()
        self.to8 = nn.Sequential(conv(3, 32, 3, 2), conv(32, 32, 3, 2), conv(32, 32), conv(32, 96, 3, 2), conv(96, 64))
        self.to16 = nn.Sequential(
            _block(64, 192, 96, before=5, within=5, stride=2),
            *(_block(96, 192, 96, within=3) for _ in range(4)),
            _block(96, 384, 96, before=3),
        )
        self.to32 = nn.Sequential(
            _block(96, 576, 128, before=3, within=3, stride=2),
            _block(128, 512, 128, before=5, within=5),
            *(_block(128, wide, 128, within=kernel) for wide, kernel in ((512, 5), (384, 5), (512, 3), (512, 3))),
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x8 = self.to8(image)
        x16 = self.to16(x8)
        return x8, x16, self.to32(x16)


class Scout(nn.Module):
    """Takes normalised RGB whose sides are multiples of 32; returns [images, 5, height / 4, width / 4].

    Channel 0 is the logit of a person's centre; `reach` turns the other four into a box.
    Nothing is pooled globally, so an answer does not depend on how much frame surrounds a person.
    """

    def __init__(self, architecture: ScoutArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.trunk = Trunk()
        self.from32 = nn.Sequential(_block(128, 384, 128, before=7), conv(128, 96, relu=False))
        self.from16 = conv(96, 96, relu=False)
        self.mix16 = nn.Sequential(
            _block(96, 288, 96, before=5), _block(96, 192, 96, before=5), conv(96, 64, relu=False)
        )
        self.from8 = conv(64, 64, relu=False)
        self.mix8 = nn.Sequential(depthwise(64, 5), conv(64, 64), separable(64, 64))
        self.out = nn.Conv2d(64, 5 * CELLS_PER_FEATURE, 1)
        self.out.weight.data.mul_(0.1)
        self.get_parameter("out.bias").data.zero_()[:CELLS_PER_FEATURE] = -4.6  # one cell in a hundred, to start

    def forward(self, image: Tensor) -> Tensor:
        x8, x16, x32 = self.trunk(image)
        x16 = self.mix16(self.from16(x16) + enlarge(self.from32(x32), 2))
        return F.pixel_shuffle(self.out(self.mix8(self.from8(x8) + enlarge(x16, 2))), 2)


def reach(answer: Tensor) -> Tensor:
    """Pixels from each cell's centre to its person's left, top, right and bottom edges."""
    return 16 * answer[:, 1:].clamp(max=5).exp()

"""The scout: a small heatmap network that finds people in a shrunken frame."""

from __future__ import annotations

import torch.nn.functional as F
from torch import Tensor, nn

from hrpose_core.networks.architectures import ScoutArchitecture
from hrpose_core.networks.layers import conv, depthwise, enlarge, separable
from hrpose_core.networks.mobilenet import Trunk, bottleneck

CELLS_PER_FEATURE = 4  # each feature at stride 8 answers for 2 x 2 cells


class Scout(nn.Module):
    """Takes normalised RGB whose sides are multiples of 32; returns [images, 5, height / 4, width / 4].

    Channel 0 is the logit of a person's centre; `edge_distances` turns the other four into a box.
    Nothing is pooled globally, so an answer does not depend on how much frame surrounds a person.
    """

    def __init__(self, architecture: ScoutArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.trunk = Trunk()
        self.from32 = nn.Sequential(bottleneck(128, 384, 128, before=7), conv(128, 96, relu=False))
        self.from16 = conv(96, 96, relu=False)
        self.mix16 = nn.Sequential(
            bottleneck(96, 288, 96, before=5), bottleneck(96, 192, 96, before=5), conv(96, 64, relu=False)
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


def edge_distances(answer: Tensor) -> Tensor:
    """Pixels from each cell's centre to its person's left, top, right and bottom edges."""
    return 16 * answer[:, 1:].clamp(max=5).exp()

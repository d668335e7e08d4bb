"""MPPose on an ImageNet trunk: CEAM blocks work on the lowest branch, and fusion runs from coarse to fine."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hrpose_core.anatomy.skeleton import SKELETONS
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.networks.layers import Residual, conv, depthwise, enlarge, separable
from hrpose_core.networks.mobilenet import Trunk, bottleneck
from hrpose_core.networks.mppose import PoseLogits, channel_attention

CELLS_PER_FEATURE = 4  # each feature at stride 8 answers for 2 x 2 cells of a heatmap


class WideCEAM(nn.Module):
    """Channel expansion and attention on all channels, behind a depthwise filter that spans the lowest branch."""

    def __init__(self, channels: int, wide: int) -> None:
        super().__init__()
        self.expand = nn.Sequential(depthwise(channels, 7), conv(channels, wide))
        self.attention = channel_attention(wide, 64)
        self.shrink = conv(wide, channels, relu=False)
        nn.init.constant_(self.shrink.get_parameter("1.weight"), 0.3)  # start near the identity

    def forward(self, x: Tensor) -> Tensor:
        y = self.expand(x)
        return x + self.shrink(y * self.attention(y.mean((2, 3)))[:, :, None, None])


class MobileMPPose(nn.Module):
    """Takes normalised RGB crops, [people, 3, height, width], of any size that is a multiple of 32."""

    def __init__(self, architecture: MPPoseArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        joints = len(SKELETONS[architecture.skeleton].joints)
        self.trunk = Trunk()
        self.down = separable(96, 128, 2)
        self.lowest = nn.Sequential(*(WideCEAM(128, 512) for _ in range(3)))
        self.from32, self.from16 = conv(128, 4 * 128, relu=False), conv(96, 128, relu=False)
        self.mix16 = nn.Sequential(*(bottleneck(128, 320, 128, before=5) for _ in range(3)), conv(128, 80, relu=False))
        self.from8 = conv(64, 80, relu=False)
        self.mix8 = nn.Sequential(Residual(depthwise(80, 5), conv(80, 80)), separable(80, 80))
        self.out = nn.Conv2d(80, CELLS_PER_FEATURE * joints, 1)
        self.judge = nn.Sequential(nn.Linear(128 + joints, 128), nn.ReLU(), nn.Linear(128, joints + 1))

    def forward(self, crops: Tensor) -> PoseLogits:
        x8, x16, x32 = self.trunk(crops)
        x32 = self.lowest(x32 + self.down(x16))
        x16 = self.mix16(self.from16(x16) + F.pixel_shuffle(self.from32(x32), 2))
        maps = F.pixel_shuffle(self.out(self.mix8(self.from8(x8) + enlarge(x16, 2))), 2)
        log_peaks = maps.detach().flatten(2).log_softmax(-1).amax(-1)
        evidence = torch.cat((x32.mean((2, 3)), log_peaks / 2 + 2), 1)  # the peaks are scaled to about -1 to 1
        return PoseLogits(maps, self.judge(evidence))

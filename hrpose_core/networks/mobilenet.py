"""The ImageNet trunk that the scout and the bundled MPPose are built on."""

from __future__ import annotations

from torch import Tensor, nn

from hrpose_core.networks.layers import Residual, conv, depthwise


def bottleneck(inputs: int, wide: int, outputs: int, before: int = 0, within: int = 0, stride: int = 1) -> nn.Module:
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
            bottleneck(64, 192, 96, before=5, within=5, stride=2),
            *(bottleneck(96, 192, 96, within=3) for _ in range(4)),
            bottleneck(96, 384, 96, before=3),
        )
        self.to32 = nn.Sequential(
            bottleneck(96, 576, 128, before=3, within=3, stride=2),
            bottleneck(128, 512, 128, before=5, within=5),
            *(bottleneck(128, wide, 128, within=kernel) for wide, kernel in ((512, 5), (384, 5), (512, 3), (512, 3))),
        )

    @property
    def stem(self) -> nn.Module:
        """The first layers, which touch the most pixels and have the least to learn."""
        return self.to8[:4]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x8 = self.to8(image)
        x16 = self.to16(x8)
        return x8, x16, self.to32(x16)

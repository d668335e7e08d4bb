"""A frame on a torch device: uploaded once, then shrunk and cropped where the networks run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hrpose_core.arrays import GREY, Size
from hrpose_core.frame import HostFrame, halvings_within
from hrpose_core.geometry import Crop


class DeviceFrame:
    def __init__(self, frame: HostFrame, device: str) -> None:
        self.size = frame.size
        pixels = torch.tensor(frame.shrink(frame.size), device=device)
        # Grey is zero here, which is what grid_sample pads with.
        self._halvings = [pixels.permute(2, 0, 1)[None].float() - GREY]

    def shrink(self, size: Size) -> Tensor:
        if self.size[0] % size[0] or self.size[1] % size[1]:
            return _image(F.interpolate(self._reduced(min(np.divide(self.size, size))), size[::-1], mode="bilinear"))
        return _image(F.adaptive_avg_pool2d(self._halvings[0], size[::-1]))

    def crop(self, crops: Sequence[Crop]) -> list[Tensor]:
        images = []
        for crop in crops:
            source = self._reduced(crop.step.min())
            (x_step, _, x0), (_, y_step, y0) = crop.affine.tolist()
            columns, rows = (torch.arange(length, device=source.device) for length in crop.size)
            x = (columns * x_step + x0 + 0.5) * (2 / self.size[0]) - 1
            y = (rows * y_step + y0 + 0.5) * (2 / self.size[1]) - 1
            grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)
            images.append(_image(F.grid_sample(source, grid[None], align_corners=False)))
        return images

    def _reduced(self, factor: float) -> Tensor:
        level = halvings_within(factor)
        while len(self._halvings) <= level:
            halved = [max(side // 2, 1) for side in self._halvings[-1].shape[2:]]
            self._halvings.append(F.interpolate(self._halvings[-1], halved, mode="bilinear"))
        return self._halvings[level]


def _image(planes: Tensor) -> Tensor:
    return (planes[0] + GREY).round().to(torch.uint8).permute(1, 2, 0)

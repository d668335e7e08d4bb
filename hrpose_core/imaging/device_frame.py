"""A frame on a torch device: uploaded once, then shrunk and cropped where the networks run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hrpose_core.arrays import GREY, Array, Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame, halvings_within
from hrpose_core.imaging.geometry import Crop


class DeviceFrame:
    """Pixels are float32: `grid_sample` takes its coordinates in the same type, and half cannot address 4K."""

    def __init__(self, frame: HostFrame, device: str) -> None:
        self.size = frame.size
        stored, bgr_channels = frame.stored()
        pixels = torch.tensor(stored, device=device)
        planes = torch.stack([pixels[..., channel].float() for channel in bgr_channels])
        if frame.gain != 1:
            planes = planes.mul_(frame.gain).clamp_(max=255)
        if frame.turn.degrees:
            planes = planes.rot90(-frame.turn.degrees // 90, (1, 2))
        self._halvings = [planes[None].sub_(GREY)]  # grey is zero here, which is what grid_sample pads with

    def shrink(self, size: Size) -> Tensor:
        if self.size[0] % size[0] or self.size[1] % size[1]:
            source = self._reduced(halvings_within(min(np.divide(self.size, size))))
            return _image(F.interpolate(source, size[::-1], mode="bilinear"))
        return _image(F.adaptive_avg_pool2d(self._halvings[0], size[::-1]))

    def crop(self, crops: Sequence[Crop]) -> list[Tensor]:
        """Crops of one size from one halving are sampled together: on a GPU, each call costs more than its work."""
        alike, images = defaultdict(list), dict[int, Tensor]()
        for index, crop in enumerate(crops):
            alike[crop.size, halvings_within(crop.step.min())].append(index)
        for ((width, height), level), indices in alike.items():
            source = self._reduced(level)
            thetas = torch.tensor(np.array([self._theta(crops[index]) for index in indices], np.float32))
            grid = F.affine_grid(thetas.to(source.device), [len(indices), 3, height, width], align_corners=False)
            stacked = _image(F.grid_sample(source, grid.flatten(0, 1)[None], align_corners=False))
            images.update(zip(indices, stacked.split(height), strict=True))
        return [images[index] for index in range(len(crops))]

    def _theta(self, crop: Crop) -> Array:
        """From the crop to the frame, where both run from -1 to 1."""
        linear = crop.affine[:, :2] * crop.size / np.array(self.size)[:, None]
        return np.column_stack((linear, 2 * geometry.middles(crop.box) / self.size - 1))

    def _reduced(self, level: int) -> Tensor:
        while len(self._halvings) <= level:
            halved = [max(side // 2, 1) for side in self._halvings[-1].shape[2:]]
            self._halvings.append(F.interpolate(self._halvings[-1], halved, mode="bilinear"))
        return self._halvings[level]


def _image(planes: Tensor) -> Tensor:
    return (planes[0] + (GREY + 0.5)).to(torch.uint8).permute(1, 2, 0)

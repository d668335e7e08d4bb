"""MPPose as a crop reader."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hrpose_core.arrays import Array, Image
from hrpose_core.engines import open_engine
from hrpose_core.estimators.own_graphs import own_graph
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.results import Poses
from hrpose_core.settings import Settings
from hrpose_core.skeleton import SKELETONS
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import own_weights

PEAK_REACH = 6
"""Pixels on each side of the likeliest bin that count as the same answer."""


class MPPoseReader:
    def __init__(self, settings: Settings) -> None:
        path = own_weights("mppose", settings.weights)
        architecture = read_architecture(path, MPPoseArchitecture)
        self.skeleton, self.size = SKELETONS[architecture.skeleton], (architecture.width, architecture.height)
        self._engine = open_engine(own_graph(path, MPPoseArchitecture), settings, self.size)
        self.device, self.description = settings.device, f"mppose on {self._engine.description}"

    def __call__(self, crops: Sequence[Image]) -> Poses:
        x_bins, y_bins, verdict = map(np.stack, zip(*self._engine(crops), strict=True))
        (x, x_mass), (y, y_mass) = _peak(x_bins, self.size[0]), _peak(y_bins, self.size[1])
        return Poses(np.dstack((x, y, verdict[:, :-1] * np.sqrt(x_mass * y_mass))), verdict[:, -1])


def _peak(bins: Array, length: int) -> tuple[Array, Array]:
    """The mean position of the probability around the likeliest bin, and how much of it lies there."""
    positions = (np.arange(bins.shape[-1], dtype=np.float32) + 0.5) * (length / bins.shape[-1]) - 0.5
    near = bins * (np.abs(positions - positions[bins.argmax(-1)][..., None]) <= PEAK_REACH)
    mass = near.sum(-1)
    return (near * positions).sum(-1) / mass, mass

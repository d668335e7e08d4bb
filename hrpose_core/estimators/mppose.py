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

TELLING_JOINTS = 8


class MPPoseReader:
    def __init__(self, settings: Settings) -> None:
        path = own_weights("mppose", settings.weights)
        architecture = read_architecture(path, MPPoseArchitecture)
        self.skeleton, self.size = SKELETONS[architecture.skeleton], (architecture.width, architecture.height)
        self._engine = open_engine(own_graph(path, MPPoseArchitecture), settings, self.size)
        self.device, self.description = settings.device, f"mppose on {self._engine.description}"

    def __call__(self, crops: Sequence[Image]) -> Poses:
        return mppose_poses(*map(np.stack, zip(*self._engine(crops), strict=True)))


def mppose_poses(xy: Array, joint_scores: Array, scores: Array) -> Poses:
    """The network's own verdict can take a bottle for a person, but then its joints are vague."""
    sharpness = np.sort(joint_scores)[:, -TELLING_JOINTS:].mean(1)
    return Poses(np.dstack((xy, joint_scores)), np.sqrt(scores[:, 0] * sharpness))

"""MPPose as a crop reader."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hrpose_core.anatomy.skeleton import SKELETONS
from hrpose_core.arrays import Array, Image, Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import Outputs
from hrpose_core.estimators.own_graphs import own_graph
from hrpose_core.imaging.geometry import Crop
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.results import Poses
from hrpose_core.settings import Settings
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import own_weights

SHARPEST_JOINTS = 8


class MPPoseReader:
    def __init__(self, settings: Settings) -> None:
        path = own_weights("mppose", settings.weights)
        architecture = read_architecture(path, MPPoseArchitecture)
        self.skeleton, self.size = SKELETONS[architecture.skeleton], (architecture.width, architecture.height)
        graph = own_graph(path, MPPoseArchitecture)
        self._engines = {size: open_engine(graph, settings, size) for size in architecture.sizes}
        self.device, self.description = settings.device, f"mppose on {self._engines[self.size].description}"

    def size_for(self, box: Array) -> Size:
        """The smallest crop that loses none of the frame's detail, or else the largest."""
        return next((size for size in self._engines if Crop.around(box, size).step[0] <= 1), self.size)

    def __call__(self, crops: Sequence[Image]) -> Poses:
        answers: dict[int, Outputs] = {}
        for size, engine in self._engines.items():
            indices = [index for index, crop in enumerate(crops) if crop.shape[0] == size[1]]
            answers.update(zip(indices, engine([crops[index] for index in indices]), strict=True))
        in_order = (answers[index] for index in range(len(crops)))
        return mppose_poses(*map(np.stack, zip(*in_order, strict=True)))


def mppose_poses(xy: Array, joint_scores: Array, scores: Array) -> Poses:
    """score = sqrt(verdict * sharpness). The verdict alone can take a bottle for a person, whose peaks are vague."""
    sharpness = np.sort(joint_scores)[:, -SHARPEST_JOINTS:].mean(1)
    return Poses(np.dstack((xy, joint_scores)), np.sqrt(scores[:, 0] * sharpness))

"""The glance of the top-down estimators: the scout, at a few sizes."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import GraphFile, TorchGraph
from hrpose_core.estimators.own_graphs import own_graph
from hrpose_core.estimators.protocols import Glance
from hrpose_core.frame import Frame
from hrpose_core.networks.architectures import SIZE_GRAIN, ScoutArchitecture
from hrpose_core.selection.people import candidates, one_box_a_person
from hrpose_core.settings import Settings
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import own_weights

TALLEST = 256
"""The tallest person, in glance pixels, that the scout finds well."""
HANDOVER = 200
"""The size in one glance from which the next, smaller glance answers for a person too."""
LEVEL_RATIO = 2.5
LEVELS = 4


class ScoutGlance:
    """Each size of glance finds the people who are too large for the one before, at a sixth of its cost."""

    def __init__(self, settings: Settings, export: GraphFile | None = None) -> None:
        graph: TorchGraph | GraphFile | None = export
        if graph is None:
            path = own_weights("scout", settings.scout_weights)
            read_architecture(path, ScoutArchitecture)
            graph = own_graph(path, ScoutArchitecture)
        self._engine = open_engine(graph, settings, glances=True)
        self.description = f"scout on {self._engine.description}"

    def __call__(self, frame: Frame, settings: Settings) -> Glance:
        found, heatmaps, sizes = [], list[Array](), glance_sizes(frame.size, settings)
        answers = self._engine([frame.shrink(size) for size in sizes])
        for level, (size, (scores, reach)) in enumerate(zip(sizes, answers, strict=True)):
            least_size = HANDOVER / LEVEL_RATIO if level else 0
            found.append(candidates(scores, reach, size, frame.size, settings.box_threshold, least_size))
            heatmaps.append(cv2.resize(scores, heatmaps[0].shape[::-1]) if level else scores)
        return Glance(np.max(heatmaps, 0), one_box_a_person(found))


def glance_sizes(frame: Size, settings: Settings, tallest: float = TALLEST) -> list[Size]:
    scales = [min(settings.glance_scale(frame), 1)]
    while len(scales) < LEVELS and scales[-1] * frame[1] > 1.25 * tallest:
        scales.append(scales[-1] / LEVEL_RATIO)
    return [geometry.scaled(frame, scale, SIZE_GRAIN) for scale in scales]

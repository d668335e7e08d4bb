"""The bundled glance: the scout, at a few sizes."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import GraphFile, Outputs, TorchGraph
from hrpose_core.estimators.box_glance import BoxGlance
from hrpose_core.estimators.own_graphs import own_graph
from hrpose_core.imaging import geometry
from hrpose_core.networks.architectures import ScoutArchitecture
from hrpose_core.results import Regions
from hrpose_core.selection.people import candidates
from hrpose_core.selection.views import View, pyramid
from hrpose_core.settings import Settings
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import own_weights

TALLEST = 256
"""The tallest person, in glance pixels, that the scout finds well."""


class ScoutGlance(BoxGlance):
    """An image pyramid: each level finds the people who are too large for the one before, at a sixth of its cost."""

    def __init__(self, settings: Settings, export: GraphFile | None = None) -> None:
        graph: TorchGraph | GraphFile | None = export
        if graph is None:
            path = own_weights("scout", settings.scout_weights)
            read_architecture(path, ScoutArchitecture)
            graph = own_graph(path, ScoutArchitecture)
        super().__init__(open_engine(graph, settings, glances=True), "scout")

    def views(self, frame: Size, settings: Settings) -> list[View]:
        return pyramid(frame, min(settings.glance_scale(frame), 1), TALLEST)

    def _boxes(self, outputs: Outputs, size: Size, settings: Settings) -> Regions:
        return candidates(outputs[0], outputs[1], size, settings.box_threshold)

    def _heatmap(self, views: list[View], answers: list[Outputs], people: Regions, frame: Size) -> Array:
        """At the first view's resolution, and zero where no view looked."""
        cell = geometry.extents(views[0].crop.box) / answers[0][0].shape[::-1]
        heatmap = np.zeros((frame / cell).round().astype(int)[::-1], np.float32)
        for view, (scores, _) in zip(views, answers, strict=True):
            x0, y0, x1, y1 = (view.crop.box / np.tile(cell, 2)).round().astype(int)
            window = heatmap[y0:y1, x0:x1]
            np.maximum(window, cv2.resize(scores, window.shape[::-1]), out=window)
        return heatmap

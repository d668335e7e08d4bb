"""A user's person detector as the glance."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import Array, Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import Normalisation, Outputs
from hrpose_core.estimators.box_glance import BoxGlance
from hrpose_core.estimators.scout import TALLEST, ScoutGlance
from hrpose_core.imaging import geometry
from hrpose_core.onnx_models.detections import DETECTORS_TAKEN, Layout, detection_layout
from hrpose_core.onnx_models.model_file import ModelFile
from hrpose_core.results import Regions
from hrpose_core.selection.tiles import overview, tiles
from hrpose_core.selection.views import View, in_parts, pyramid
from hrpose_core.settings import Settings

MIN_HEATMAP_SCORE = 0.1
"""The least score that shows in the heatmap, which tells the tracker of people who are too doubtful for a region."""
HEATMAP_SIDE = 240


def open_detector(settings: Settings) -> BoxGlance:
    model = ModelFile(settings.detector)
    if model.output_names == ["scores", "reach"]:  # from `hrpose export scout`
        return ScoutGlance(settings, model.graph(Normalisation()))
    if layout := detection_layout(model):
        return DetectorGlance(model, layout, settings)
    raise model.refusal(DETECTORS_TAKEN)


class DetectorGlance(BoxGlance):
    """One that takes any size sees the frame as the scout does. One with a fixed input sees it whole, and in tiles."""

    def __init__(self, model: ModelFile, layout: Layout, settings: Settings) -> None:
        self._layout, self._trained_size = layout, model.size
        self._fixed_size = None if layout.convolutional else model.fixed_size
        normalisation = model.instructions.normalisation or layout.normalisation
        engine = open_engine(model.graph(normalisation, layout.float32), settings, self._fixed_size, glances=True)
        super().__init__(engine, f"{model.path.name} ({layout.name}, normalisation {normalisation.name})")

    def views(self, frame: Size, settings: Settings) -> list[View]:
        scale = min(settings.glance_scale(frame), 1)
        if not self._fixed_size:
            return pyramid(frame, scale, tallest=2 * self._trained_size[1])  # detectors are trained up to that zoom
        return [View(crop) for crop in (overview(frame, self._fixed_size), *tiles(frame, self._fixed_size, scale))]

    def parts(self, frame: Size, settings: Settings) -> list[list[View]]:
        if self._fixed_size:
            return [[view] for view in self.views(frame, settings)]
        return in_parts(pyramid(frame, min(settings.glance_scale(frame), 1), TALLEST))  # strips need a second level

    def _boxes(self, outputs: Outputs, size: Size, settings: Settings) -> Regions:
        boxes, scores, _ = self._layout.decode(outputs, size, min(MIN_HEATMAP_SCORE, settings.box_threshold))
        return Regions(boxes, scores)

    def _heatmap(self, views: list[View], answers: list[Outputs], people: Regions, frame: Size) -> Array:
        """Each box's score, over the middle of that box."""
        size = geometry.scaled(frame, HEATMAP_SIDE / max(frame), 1)
        heatmap = np.zeros((size[1], size[0]), np.float32)
        for index in people.scores.argsort():
            box = geometry.rescale(people.boxes[index], frame, size)
            oval = (geometry.middles(box) - 0.5).tolist(), (geometry.extents(box) / 2).tolist(), 0
            cv2.ellipse(heatmap, oval, float(people.scores[index]), -1)
        return heatmap

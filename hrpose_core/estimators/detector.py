"""A user's person detector as the glance."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array, Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import Normalisation
from hrpose_core.estimators.protocols import Glance, Glancer
from hrpose_core.estimators.scout import HANDOVER, LEVEL_RATIO, ScoutGlance, glance_sizes
from hrpose_core.frame import Frame
from hrpose_core.geometry import Crop
from hrpose_core.onnx_models.detections import DETECTORS_TAKEN, Layout, detection_layout
from hrpose_core.onnx_models.model_file import ModelFile
from hrpose_core.results import Regions
from hrpose_core.selection.people import one_box_a_person
from hrpose_core.selection.tiles import cut_by_tile, overview, tiles
from hrpose_core.settings import Settings

FAINTEST = 0.1
"""The least score that shows in the heatmap, which tells the tracker of people who are too doubtful for a region."""
HEATMAP_SIDE = 240


def open_detector(settings: Settings) -> Glancer:
    model = ModelFile(settings.detector)
    if model.output_names == ["scores", "reach"]:  # from `hrpose export scout`
        return ScoutGlance(settings, model.graph(Normalisation()))
    if layout := detection_layout(model):
        return DetectorGlance(model, layout, settings)
    raise model.refusal(DETECTORS_TAKEN)


class DetectorGlance:
    """One that takes any size sees the frame as the scout does. One with a fixed input sees it whole, and in tiles."""

    def __init__(self, model: ModelFile, layout: Layout, settings: Settings) -> None:
        self._layout, self._trained_size = layout, model.size
        self._fixed_size = None if layout.convolutional else model.fixed_size
        normalisation = model.instructions.normalisation or layout.normalisation
        self._engine = open_engine(model.graph(normalisation, layout.float32), settings, self._fixed_size, glances=True)
        kind = f"{layout.name}, normalisation {normalisation.name}"
        self.description = f"{model.path.name} ({kind}) on {self._engine.description}"

    def __call__(self, frame: Frame, settings: Settings) -> Glance:
        least = min(FAINTEST, settings.box_threshold)
        found = self._in_tiles(frame, settings, least) if self._fixed_size else self._whole(frame, settings, least)
        boxes = Regions.join(found)
        boxes = Regions(geometry.clip(boxes.boxes, frame.size), boxes.scores)
        people = one_box_a_person([boxes.select(geometry.extents(boxes.boxes).min(1) > 1)])
        return Glance(_heatmap(people, frame.size), people.select(people.scores >= settings.box_threshold))

    def _whole(self, frame: Frame, settings: Settings, least: float) -> list[Regions]:
        found, sizes = [], glance_sizes(frame.size, settings, tallest=self._trained_size[1])
        for level, outputs in enumerate(self._engine([frame.shrink(size) for size in sizes])):
            boxes, scores, _ = self._layout.decode(outputs, sizes[level], least)
            large = geometry.extents(boxes).max(1) > (HANDOVER / LEVEL_RATIO if level else 0)
            found.append(Regions(geometry.rescale(boxes[large], sizes[level], frame.size), scores[large]))
        return found

    def _in_tiles(self, frame: Frame, settings: Settings, least: float) -> list[Regions]:
        size = self._trained_size
        crops = [overview(frame.size, size), *tiles(frame.size, size, min(settings.glance_scale(frame.size), 1))]
        found = []
        for crop, outputs in zip(crops, self._engine(frame.crop(crops)), strict=True):
            boxes, scores, _ = self._layout.decode(outputs, size, least)
            boxes = _to_frame(boxes, crop)
            found.append(Regions(boxes, scores).select(~cut_by_tile(boxes, crop, frame.size)))
        return found


def _to_frame(boxes: Array, crop: Crop) -> Array:
    return boxes * np.tile(crop.step, 2) + np.tile(crop.box[:2], 2)


def _heatmap(people: Regions, frame: Size) -> Array:
    """Each box's score, over the middle of that box."""
    size = geometry.scaled(frame, HEATMAP_SIDE / max(frame), 1)
    heatmap = np.zeros((size[1], size[0]), np.float32)
    for index in people.scores.argsort():
        box = geometry.rescale(people.boxes[index], frame, size)
        oval = (geometry.middles(box) - 0.5).tolist(), (geometry.extents(box) / 2).tolist(), 0
        cv2.ellipse(heatmap, oval, float(people.scores[index]), -1)
    return heatmap

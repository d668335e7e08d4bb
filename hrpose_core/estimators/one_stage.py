"""A one-stage model, such as YOLO-pose or RTMO, that reads only the clusters of people that a glance has found."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from hrpose_core.arrays import Image, Size, grey_like
from hrpose_core.engines import open_engine
from hrpose_core.estimators.box_glance import BoxGlance
from hrpose_core.estimators.protocols import Glance
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import Frame
from hrpose_core.imaging.geometry import Crop
from hrpose_core.onnx_models.detections import Detections, Layout
from hrpose_core.onnx_models.model_file import ModelFile
from hrpose_core.onnx_models.normalisations import BY_NAME
from hrpose_core.results import Poses, Regions
from hrpose_core.selection.clusters import regions_around, regions_of_boxes
from hrpose_core.selection.packing import Slot, pack
from hrpose_core.selection.people import box_nms_indices
from hrpose_core.settings import Settings

SIZE_MULTIPLE = 64
"""A canvas is trimmed to a multiple of this, so that an engine meets few shapes."""
NMS_IOU = 0.7
MIN_INSIDE = 0.75
"""A box with less of itself in one slot is made of several."""


class OneStage:
    """Regions are packed into canvases, so a frame mostly costs one pass. A free input is trimmed to what they fill."""

    kind, unused_settings = "a one-stage model", ("flip_test", "second_look", "channel_order", "heatmap_origin")

    def __init__(self, model: ModelFile, layout: Layout, glancer: BoxGlance, settings: Settings) -> None:
        self.settings, self._layout, self._glancer, self._canvas = settings, layout, glancer, model.size
        self._trims = model.fixed_size is None and settings.device == "cpu"
        normalisation = model.instructions.normalisation or layout.normalisation
        if settings.normalisation != "auto":
            chosen = BY_NAME[settings.normalisation]
            normalisation = chosen if normalisation.rgb else chosen.in_bgr()
        graph = model.graph(normalisation, layout.float32)
        self._engine = open_engine(graph, settings, None if self._trims else self._canvas)
        kind = f"{layout.name}, normalisation {normalisation.name}"
        self.device = settings.device
        self.description = f"{glancer.description}; {model.path.name} ({kind}) on {self._engine.description}"

    def glance(self, frame: Frame) -> Glance:
        return self.glance_part(frame, None)

    def glance_parts(self, size: Size) -> int:
        return len(self._glancer.parts(size, self.settings))

    def glance_part(self, frame: Frame, part: int | None) -> Glance:
        glance, settings = self._glancer(frame, self.settings, part), self.settings
        regions = regions_of_boxes(glance.regions, frame.size, settings.person_size, settings.pixel_budget)
        return replace(glance, regions=regions)

    def follow(self, expected: Poses, size: Size) -> Regions:
        return regions_around(expected, size, self.settings.person_size, self.settings.pixel_budget)

    def read(self, frame: Frame, regions: Regions) -> Poses:
        max_canvases = math.ceil(self.settings.pixel_budget / math.prod(self._canvas))
        slots = pack(list(regions.sizes), self._canvas, max_canvases)
        crops = [Crop.holding(box, slot.size) for box, slot in zip(regions.boxes, slots, strict=True)]
        canvases, found = self._paint(slots, frame.crop(crops)), []
        for number, outputs in enumerate(self._engine(canvases)):
            size = (canvases[number].shape[1], canvases[number].shape[0])
            people = self._layout.decode(outputs, size, max(self.settings.min_score**2, 0.01))
            found += [
                _poses_in(slot, crop, people) for slot, crop in zip(slots, crops, strict=True) if slot.canvas == number
            ]
        return Poses.join(found)

    def _paint(self, slots: list[Slot], images: list[Image]) -> list[Image]:
        canvases = []
        for number in range(max(slot.canvas for slot in slots) + 1):
            placed = [(slot, image) for slot, image in zip(slots, images, strict=True) if slot.canvas == number]
            filled = np.max([np.add((slot.x, slot.y), slot.size) for slot, _ in placed], 0)
            width, height = geometry.round_up(filled, SIZE_MULTIPLE).tolist() if self._trims else self._canvas
            canvases.append(grey_like(images[0], (width, height)))
            for slot, image in placed:
                canvases[-1][slot.y : slot.y + slot.size[1], slot.x : slot.x + slot.size[0]] = image
        return canvases


def _poses_in(slot: Slot, crop: Crop, people: Detections) -> Poses:
    """In the frame's pixels. A score is the root of the model's confidence, which suits the usual min_score."""
    assert people.joints is not None
    boxes = people.boxes - (slot.x, slot.y, slot.x, slot.y)
    own = np.flatnonzero(geometry.areas(geometry.clip(boxes, slot.size)) > MIN_INSIDE * geometry.areas(boxes))
    own = own[box_nms_indices(Regions(boxes[own], people.scores[own]), NMS_IOU)]
    xy = people.joints[own, :, :2] - (slot.x, slot.y)
    return Poses(np.dstack((crop.to_frame(xy - 0.5), people.joints[own, :, 2])), np.sqrt(people.scores[own]))

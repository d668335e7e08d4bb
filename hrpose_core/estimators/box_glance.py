"""What the scout and a user's detector have in common: views of the frame in, a box a person out."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from hrpose_core.arrays import Array, Image, Size, grey_like
from hrpose_core.engines.protocols import Engine, Outputs
from hrpose_core.estimators.protocols import Glance
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import Frame
from hrpose_core.results import Regions
from hrpose_core.selection.people import box_voting
from hrpose_core.selection.tiles import cut_by_tile
from hrpose_core.selection.views import View, in_parts
from hrpose_core.settings import Settings


class BoxGlance(ABC):
    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self.description = engine, f"{name} on {engine.description}"
        self._has_run = False

    @abstractmethod
    def views(self, frame: Size, settings: Settings) -> list[View]:
        """The views that make up a whole glance."""

    def parts(self, frame: Size, settings: Settings) -> list[list[View]]:
        """The views of a glance that is spread over frames."""
        return in_parts(self.views(frame, settings))

    @abstractmethod
    def _boxes(self, outputs: Outputs, size: Size, settings: Settings) -> Regions:
        """In the pixels of a view of `size`; a person may have many."""

    @abstractmethod
    def _heatmap(self, views: list[View], answers: list[Outputs], people: Regions, frame: Size) -> Array: ...

    def __call__(self, frame: Frame, settings: Settings, part: int | None = None) -> Glance:
        views = self.views(frame.size, settings) if part is None else self.parts(frame.size, settings)[part]
        images = [_image(frame, view) for view in views]
        if settings.tracking and not self._has_run:  # engines prepare for the sizes of their first call
            sizes = {view.crop.size for views in self.parts(frame.size, settings) for view in views}
            images += [grey_like(images[0], size) for size in sizes - {view.crop.size for view in views}]
        answers, self._has_run = self._engine(images)[: len(views)], True
        found = []
        for view, outputs in zip(views, answers, strict=True):
            found.append(_in_frame(self._boxes(outputs, view.crop.size, settings), view, frame.size))
        people = box_voting(found)
        heatmap = self._heatmap(views, answers, people, frame.size)
        return Glance(heatmap, people.select(people.scores >= settings.box_threshold))


def _image(frame: Frame, view: View) -> Image:
    is_whole = np.array_equal(view.crop.box, geometry.whole(frame.size))
    return frame.shrink(view.crop.size) if is_whole else frame.crop([view.crop])[0]


def _in_frame(found: Regions, view: View, frame: Size) -> Regions:
    """Moves a view's boxes to the frame's pixels, and drops those that another view shows better."""
    crop = view.crop
    boxes = geometry.clip(found.boxes * np.tile(crop.step, 2) + np.tile(crop.box[:2], 2), frame)
    large = geometry.extents(found.boxes).max(1) > view.min_size
    return Regions(boxes, found.scores).select(large & (geometry.areas(boxes) > 0) & ~cut_by_tile(boxes, crop, frame))

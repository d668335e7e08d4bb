"""One region for each cluster of people, each at a scale that suits them, under a pixel budget."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from hrpose_core.anatomy.similarity import body_boxes, statures
from hrpose_core.arrays import Array, Size
from hrpose_core.imaging import geometry
from hrpose_core.results import Poses, Regions

SIZE_MULTIPLE = 32
"""Regions are read at multiples of this, so that an engine meets few shapes."""
MIN_HEAT = 0.05
"""A patch of activity that peaks lower, after smoothing, is noise."""
UNRESOLVED_CELLS = 6
"""The height, in heatmap cells, assumed for a person whose limbs the glance cannot make out."""
PADDING = 0.08
"""The margin around a person, as a share of their height."""
MAX_ZOOM = 2.0
MAX_REGIONS, MAX_DOUBTFUL_REGIONS = 32, 8
SURE = 0.15
"""A region that scores this much is shrunk to fit the budget; a lesser one is dropped first."""


@dataclass(frozen=True)
class _Cluster:
    box: Array
    statures: Array
    weights: Array
    score: float

    def merge(self, other: _Cluster) -> _Cluster:
        return _Cluster(
            geometry.hull(np.stack((self.box, other.box))),
            np.concatenate((self.statures, other.statures)),
            np.concatenate((self.weights, other.weights)),
            max(self.score, other.score),
        )

    def zoom(self, person_size: int) -> float:
        typical = np.exp(np.average(np.log(self.statures), weights=self.weights))
        return min(person_size / typical, MAX_ZOOM)


def cluster_regions(heatmap: Array, sketches: Poses, frame: Size, person_size: int, budget: int) -> Regions:
    """`sketches` are the rough and partial poses of the glance: they tell how large people are."""
    return _within_budget(_seeds(heatmap, sketches, frame), person_size, budget)


def regions_of_boxes(people: Regions, frame: Size, person_size: int, budget: int) -> Regions:
    """For a glance that gives a box a person."""
    heights = geometry.extents(people.boxes).max(1)
    seeds = _padded(people.boxes, heights, people.scores, people.scores, PADDING, frame)
    return _within_budget([seed for seed in seeds if geometry.areas(seed.box) > 1], person_size, budget)


def regions_around(people: Poses, frame: Size, person_size: int, budget: int) -> Regions:
    """For people whose poses are known from the last frame. The wider padding lets a missed limb come back."""
    heights = statures(people).clip(SIZE_MULTIPLE)
    seeds = _padded(body_boxes(people), heights, people.scores, people.scores, 2 * PADDING, frame)
    return _within_budget([seed for seed in seeds if geometry.areas(seed.box) > 1], person_size, budget)


def _within_budget(seeds: list[_Cluster], person_size: int, budget: int) -> Regions:
    clusters = sorted(_merge_overlapping(seeds), key=lambda c: -c.score)[: min(MAX_REGIONS, budget // SIZE_MULTIPLE**2)]
    if not clusters:
        return Regions()
    boxes, scores = np.array([c.box for c in clusters]), np.array([c.score for c in clusters])
    wanted = geometry.extents(boxes) * np.array([c.zoom(person_size) for c in clusters])[:, None]
    affordable = _round_up(wanted).prod(1).cumsum() <= budget
    count = max(min(affordable.sum(), MAX_DOUBTFUL_REGIONS), (scores >= SURE).sum(), 1)
    wanted = wanted[:count] * min((budget / wanted[:count].prod(1).sum()) ** 0.5, 1)
    while _round_up(wanted).prod(1).sum() > budget:
        wanted *= 0.97
    return Regions(boxes[:count], scores[:count], [(width, height) for width, height in _round_up(wanted).tolist()])


def _round_up(extents: Array) -> Array:
    return geometry.round_up(extents, SIZE_MULTIPLE)


def _seeds(heatmap: Array, sketches: Poses, frame: Size) -> list[_Cluster]:
    """A cluster for each patch of activity, sized by the sketches in it, and one for each sketch."""
    cells = (heatmap.shape[1], heatmap.shape[0])
    unresolved = UNRESOLVED_CELLS * frame[1] / cells[1]
    count, patch_of, stats, _ = cv2.connectedComponentsWithStats((heatmap > MIN_HEAT).astype(np.uint8))
    peaks = np.zeros(count)
    np.maximum.at(peaks, patch_of[patch_of > 0].astype(int), heatmap[patch_of > 0])
    patches = geometry.rescale(np.c_[stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]], cells, frame)

    boxes = np.concatenate((patches, sketches.boxes))
    heights = np.r_[np.full(len(patches), unresolved), statures(sketches).clip(unresolved / 2)]
    weights = np.r_[np.full(len(patches), 0.02), sketches.scores]
    scores = np.r_[peaks[1:], sketches.scores].clip(0, 1)
    return _padded(boxes, heights, weights, scores, PADDING, frame)


def _padded(boxes: Array, heights: Array, weights: Array, scores: Array, padding: float, frame: Size) -> list[_Cluster]:
    padded = geometry.clip(geometry.grown(boxes, padding * heights[:, None]), frame)
    return [_Cluster(padded[i], heights[i : i + 1], weights[i : i + 1], scores[i]) for i in range(len(boxes))]


def _merge_overlapping(waiting: list[_Cluster]) -> list[_Cluster]:
    apart: list[_Cluster] = []
    while waiting:
        cluster = waiting.pop()
        touched = np.flatnonzero(geometry.intersections(cluster.box[None], np.reshape([c.box for c in apart], (-1, 4))))
        if touched.size:
            waiting.append(cluster.merge(apart.pop(touched[0])))
        else:
            apart.append(cluster)
    return apart

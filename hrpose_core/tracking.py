"""Gives each person an id that lasts from frame to frame. It goes by position alone, and never moves a joint."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array
from hrpose_core.results import Poses

FARTHEST_MATCH = 0.8
"""In the person's own sizes, from where they were expected."""
COASTING_FRAMES = 5


@dataclass
class _Track:
    id: int
    box: Array
    velocity: Array
    frames_ago: int = 0

    @property
    def expected(self) -> Array:
        return self.box + np.tile(self.velocity, 2) * min(self.frames_ago, COASTING_FRAMES)

    def follow(self, box: Array) -> None:
        self.velocity = (self.velocity + geometry.middles(box - self.box) / self.frames_ago) / 2
        self.box, self.frames_ago = box, 0


class Tracker:
    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._tracks: list[_Track] = []
        self._new_ids = itertools.count(1)

    def __call__(self, poses: Poses) -> Array:
        self._tracks = [track for track in self._tracks if track.frames_ago <= self._patience]
        for track in self._tracks:
            track.frames_ago += 1
        boxes, ids = poses.boxes, np.zeros(len(poses), int)
        distances = self._distances(boxes)
        while distances.size and distances.min() < FARTHEST_MATCH:
            person, match = np.unravel_index(distances.argmin(), distances.shape)
            distances[person], distances[:, match] = np.inf, np.inf
            self._tracks[match].follow(boxes[person])
            ids[person] = self._tracks[match].id
        for person in np.flatnonzero(ids == 0):
            self._tracks.append(_Track(next(self._new_ids), boxes[person], np.zeros(2)))
            ids[person] = self._tracks[-1].id
        return ids

    def _distances(self, boxes: Array) -> Array:
        """[people, tracks]: how far the corners have moved. A lost track yields to one that was just seen."""
        expected = np.array([track.expected for track in self._tracks]).reshape(-1, 4)
        sizes = (geometry.extents(boxes).max(1)[:, None] + geometry.extents(expected).max(1)) / 2
        moved = np.linalg.norm((boxes[:, None] - expected).reshape(len(boxes), len(expected), 2, 2), axis=3).mean(2)
        return moved / sizes + [0.1 * (track.frames_ago > 1) for track in self._tracks]

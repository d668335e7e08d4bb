"""Sub-pixel positions of heatmap peaks."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array


def refine(maps: Array, layer: Array, row: Array, column: Array) -> Array:
    """[peaks, 2] x and y in cells: the top of the Gaussian through each peak of `maps` and its neighbours.

    `maps` is [layers, h, w] and the others are [peaks]. With logarithms of the values along one axis,
    shift = (after - before) / (2 (2 peak - before - after)).
    """
    _, height, width = maps.shape

    def log_at(down: int, across: int) -> Array:
        values = maps[layer, (row + down).clip(0, height - 1), (column + across).clip(0, width - 1)]
        return np.log(values.clip(1e-3))

    peak = log_at(0, 0)
    before, after = np.stack((log_at(0, -1), log_at(-1, 0))), np.stack((log_at(0, 1), log_at(1, 0)))
    shift = (after - before) / (2 * (2 * peak - before - after)).clip(1e-6)
    at_edge = np.stack(((column == 0) | (column == width - 1), (row == 0) | (row == height - 1)))
    return (np.stack((column, row)) + np.where(at_edge, 0, shift.clip(-0.5, 0.5))).T

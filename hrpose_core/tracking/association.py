"""Which observation belongs to which track, by position, size and appearance."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.tracking import appearance
from hrpose_core.tracking.tracks import State, in_view, travel

RADIUS, RADIUS_PER_SECOND, LARGEST_RADIUS = 0.35, 0.6, 2.0
"""The distance from where someone was expected that costs 1, in their own sizes."""
APPEARANCE_SCALE = 20.0
"""The distance in appearance that costs 1."""
SIZE_COST = 2.0
TURNING_BACK = 0.45
"""The cost of having stopped or turned back while hidden."""
PREDICTED_COST, LOST_COST = 0.2, 0.3
SAME_PLACE = 0.1
"""Joints that are on average this near to where they were expected, in body heights, have not moved."""
MAX_DIFFERENCE_IN_PLACE = 1.4
"""The most that appearance and size can cost a pair at the same place."""
MAX_COST = 2.1
"""A pair that costs this much is two people."""


def costs(observed: Array, rows: Array, now: float, unread: Array | None = None) -> Array:
    """[observed, rows]: the cost of taking each observation for each track.

    cost = distance / radius + difference in appearance and size + doubt of the track.
    Tracks that are `unread` in this frame match only a pose at their expected place.
    """
    if not (len(observed) and len(rows)):
        return np.zeros((len(observed), len(rows)))
    seconds, size = now - rows["read_at"], np.maximum(observed["size"][:, None], rows["size"])
    weights = observed["joints"][:, None, :, 2] * rows["joints"][..., 2] + 1e-3
    weights /= weights.sum(2, keepdims=True)

    def apart(xy: Array) -> Array:
        """The mean distance of the joints from `xy` [rows, 17, 2], in sizes."""
        across, down = (observed["joints"][:, None, :, axis] - xy[..., axis] for axis in (0, 1))
        return (np.sqrt(across**2 + down**2) * weights).sum(2) / size

    radius = (RADIUS + RADIUS_PER_SECOND * seconds).clip(max=LARGEST_RADIUS)
    last_seen = rows["joints"][..., :2]
    from_expected = apart(last_seen + travel(rows, now))
    position = np.minimum(from_expected / radius, apart(last_seen) / radius + TURNING_BACK)
    unlike = appearance.distances(observed["appearance"], rows["appearance"]) / APPEARANCE_SCALE
    unlike += SIZE_COST * np.abs(np.log(observed["size"][:, None] / rows["size"]))
    # Someone just seen at this very place is the same person, even if a light has come on.
    unlike = np.where(in_view(rows) & (from_expected < SAME_PLACE), unlike.clip(max=MAX_DIFFERENCE_IN_PLACE), unlike)
    doubt = 0.3 * np.exp(-rows["reads"] / 5)  # a flicker must not take over an id
    doubt += np.select([rows["state"] == State.PREDICTED, rows["state"] == State.LOST], [PREDICTED_COST, LOST_COST])
    elsewhere = False if unread is None else unread & (from_expected > 2 * SAME_PLACE + RADIUS_PER_SECOND * seconds)
    return np.where(elsewhere, np.inf, position + unlike + doubt)


def match(pair_costs: Array) -> Array:
    """Each observation's row, or -1. The likeliest pairs are made first."""
    matches, taken = np.full(len(pair_costs), -1), set()
    candidates = np.argwhere(pair_costs < MAX_COST)
    for observation, row in candidates[pair_costs[tuple(candidates.T)].argsort(kind="stable")].tolist():
        if matches[observation] < 0 and row not in taken:
            matches[observation] = row
            taken.add(row)
    return matches

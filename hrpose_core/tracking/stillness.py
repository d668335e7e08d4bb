"""Whether a person has moved since they were read, by the pixels around their joints."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.imaging.frame import HostFrame

CHANGED_LEVELS, MOVED_SHARE = 24, 0.06
_AROUND = 0.025 * np.array(((1, 0), (0, 1), (-1, 0), (0, -1), (0, 0)))
"""Offsets from a joint, in heights of the person: about the edge of a limb."""
PROBES = len(_AROUND)


def probe(rows: Array, frame: HostFrame) -> Array:
    """[tracks, joints, probes, 3]: the colours there."""
    return frame.colours(rows["joints"][:, :, None, :2] + rows["size"][:, None, None, None] * _AROUND)


def changed_shares(rows: Array, frame: HostFrame) -> Array:
    """[tracks]: the share of the probes that have changed; 1 where they are too much alike to show a movement."""
    before, now = rows["probes"], probe(rows, frame)
    shares = (np.abs(now.astype(np.int16) - before).max(3) > CHANGED_LEVELS).mean((1, 2))
    return np.where(np.ptp(before, (1, 2)).max(1) > CHANGED_LEVELS, shares, 1.0)

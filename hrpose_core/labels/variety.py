"""Choosing frames that differ from one another."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.imaging.frame import HostFrame

THUMBNAIL = (64, 36)
NEAR_DUPLICATE = 1.5
"""A root mean square difference of thumbnails, in grey levels: above sensor noise, and below one person's step."""


def thumbnail(frame: HostFrame) -> Array:
    """Its mean is taken off, so that a change of exposure is no new picture."""
    grey = cv2.cvtColor(frame.shrink(THUMBNAIL), cv2.COLOR_BGR2GRAY).ravel().astype(np.float32)
    return grey - grey.mean()


def most_varied(thumbnails: Array, count: int) -> list[int]:
    """Each next one is the least like all before it, until only near-duplicates are left."""
    chosen, distances = list[int](), np.full(len(thumbnails), np.inf)
    while len(chosen) < count and distances.max() > NEAR_DUPLICATE:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.sqrt(np.square(thumbnails - thumbnails[chosen[-1]]).mean(1)))
    return sorted(chosen)

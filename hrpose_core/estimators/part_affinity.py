"""Groups OpenPose's heatmap peaks into people by its part affinity fields, at the maps' own resolution."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array
from hrpose_core.estimators.peaks import refine
from hrpose_core.results import Poses

JOINTS = (
    *("nose", "neck", "right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist"),
    *("right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle"),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
)
"""The heatmaps' order; a map of the background follows them."""
LIMBS = np.array(
    [
        *((1, 8), (8, 9), (9, 10), (1, 11), (11, 12), (12, 13)),
        *((1, 2), (2, 3), (3, 4), (2, 16), (1, 5), (5, 6), (6, 7), (5, 17)),
        *((1, 0), (0, 14), (0, 15), (14, 16), (15, 17)),
    ]
)
"""The affinity fields' order. Each has an x and a y map, and points from its first joint to its second."""

PEAK_THRESHOLD = 0.1
MAX_PEAKS = 100
"""The most peaks that are kept for one kind of joint in one image."""
MIN_AFFINITY = 0.05
MIN_SUPPORT = 0.8
_ALONG = np.linspace(0, 1, 10, dtype=np.float32)[:, None]
_SHOULDER_TO_EAR = np.isin(LIMBS[:, 0], (2, 5)) & np.isin(LIMBS[:, 1], (16, 17))
_REMAP_ROWS = 30_000  # cv2.remap counts in 16 bits
_TO_COCO = [JOINTS.index(name) for name in COCO.joints]


def _steps_between_joints() -> Array:
    """How far apart two kinds of joint usually lie: along limbs, or across to the other side's twin."""
    steps = np.full((len(JOINTS), len(JOINTS)), 99.0)
    steps[LIMBS[:, 0], LIMBS[:, 1]] = np.select([_SHOULDER_TO_EAR, LIMBS[:, 1] >= 14], [1.3, 0.3], 1)  # 14 up: the face
    twins = [1.2 if name.endswith(("elbow", "wrist")) else 0.8 for name in COCO.joints]  # arms spread widest
    steps[_TO_COCO, np.take(_TO_COCO, COCO.mirror)] = twins
    steps = np.minimum(steps, steps.T)
    np.fill_diagonal(steps, 0)
    for via in range(len(JOINTS)):
        steps = np.minimum(steps, steps[:, via, None] + steps[via])
    return steps


_STEPS = _steps_between_joints()[_TO_COCO]


def decode(heatmaps: Array, affinities: Array, min_joints: int) -> Poses:
    """Poses in cells of the maps. A joint that was not found scores 0 and lies on the nearest one that was."""
    kinds, xy, scores = _find_peaks(heatmaps)
    people = _assemble(kinds.tolist(), _find_limbs(affinities, kinds, xy), min_joints)
    if not people:
        return Poses()
    peaks = np.full((len(people), len(JOINTS)), -1)
    for row, members in zip(peaks, people, strict=True):
        row[kinds[members]] = members
    nearest = np.where(peaks[:, None] < 0, np.inf, _STEPS).argmin(2)
    joint_scores = np.where(peaks < 0, 0, scores[peaks].clip(0, 1))[:, _TO_COCO]
    return Poses(np.dstack((xy[np.take_along_axis(peaks, nearest, 1)], joint_scores)), joint_scores.mean(1))


def _find_peaks(maps: Array) -> tuple[Array, Array, Array]:
    """Each peak's kind of joint, position and score, sorted by kind."""
    _, height, width = maps.shape
    kind, row, column = np.unravel_index(np.flatnonzero(maps > PEAK_THRESHOLD), maps.shape)
    score, is_peak = maps[kind, row, column], np.ones(len(kind), bool)
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        for sign, beats in ((1, np.greater_equal), (-1, np.greater)):  # of two equal cells, one wins
            y, x = row + sign * down, column + sign * across
            outside = (y < 0) | (y >= height) | (x < 0) | (x >= width)
            is_peak &= outside | beats(score, maps[kind, y % height, x % width])
    peaks = np.flatnonzero(is_peak)
    peaks = peaks[np.lexsort((-score[peaks], kind[peaks]))]
    peaks = peaks[np.arange(len(peaks)) - np.searchsorted(kind[peaks], kind[peaks]) < MAX_PEAKS]
    return kind[peaks], refine(maps, kind[peaks], row[peaks], column[peaks]), score[peaks]


def _find_limbs(affinities: Array, kinds: Array, xy: Array) -> list[list[int]]:
    """The pairs of peaks that a field connects, best first."""
    limb_between = np.full((len(JOINTS), len(JOINTS)), -1, np.int8)
    limb_between[LIMBS[:, 0], LIMBS[:, 1]] = range(len(LIMBS))
    start, end = np.nonzero(limb_between[kinds[:, None], kinds] >= 0)
    if not len(start):
        return []
    limb = limb_between[kinds[start], kinds[end]].astype(int)
    span = xy[end] - xy[start]
    length = np.linalg.norm(span, axis=1)

    _, height, width = affinities.shape
    points = (xy[start, None] + _ALONG * span[:, None]).clip(0, (width - 1, height - 1)).astype(np.float32)
    points[..., 1] += (limb * height)[:, None]
    x_fields, y_fields = (affinities[axis::2].reshape(-1, width) for axis in (0, 1))
    fields = cv2.merge((x_fields, y_fields))
    chunks = np.split(points, range(_REMAP_ROWS, len(points), _REMAP_ROWS))
    samples = np.concatenate([cv2.remap(fields, chunk, None, cv2.INTER_LINEAR) for chunk in chunks])  # type: ignore[call-overload]
    along = (samples * span[:, None]).sum(2) / length.clip(1e-6)[:, None]

    linked = np.flatnonzero((along > MIN_AFFINITY).mean(1) >= MIN_SUPPORT)
    # Shoulder to ear only mends what the other limbs leave apart.
    linked = linked[np.lexsort((-along[linked].mean(1), _SHOULDER_TO_EAR[limb[linked]]))]
    return np.c_[start[linked], end[linked]].tolist()


def _assemble(kinds: list[int], limbs: list[list[int]], min_joints: int) -> list[list[int]]:
    """Join peaks along each limb in turn, unless that would give someone the same joint twice."""
    owner = list(range(len(kinds)))
    members, has = [[peak] for peak in owner], [1 << kind for kind in kinds]
    for start, end in limbs:
        a, b = owner[start], owner[end]
        if not has[a] & has[b]:
            for peak in members[b]:
                owner[peak] = a
            members[a], members[b], has[a] = members[a] + members[b], [], has[a] | has[b]
    return [person for person in members if len(person) >= min_joints]

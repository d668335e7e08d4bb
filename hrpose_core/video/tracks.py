"""The people of one camera: who is who, where they are heading, and their filtered joints."""

from __future__ import annotations

import numpy as np

from hrpose_core import geometry
from hrpose_core.arrays import Array
from hrpose_core.results import Poses
from hrpose_core.settings import Settings
from hrpose_core.similarity import statures
from hrpose_core.skeleton import COCO
from hrpose_core.video import looks
from hrpose_core.video.one_euro import one_euro, share

_JOINTS = len(COCO.joints)
TRACK = np.dtype(
    [
        ("id", int),
        ("reads", int),
        ("read_at", float),
        ("present", bool),  # found at their last turn
        ("score", float),
        ("size", float),
        ("joints", float, (_JOINTS, 3)),
        ("velocity", float, 2),
        ("looks", float, (len(looks.PARTS), 3)),
        ("filtered", float, (_JOINTS, 2)),
        ("filtered_speed", float, (_JOINTS, 2)),
    ]
)
VELOCITY_CUTOFF, LOOKS_CUTOFF = 1.5, 0.3
REACH, REACH_A_SECOND = 0.6, 1.0
"""How far from where they were expected a person may be found, in their own sizes."""
UNLIKE = 45.0
"""The difference in looks that weighs as much as the whole reach."""
HIGHEST_COST = 2.0


class Tracks:
    def __init__(self) -> None:
        self.rows: Array = np.zeros(0, TRACK)
        self._issued = 0

    def forget(self, before: float) -> None:
        self.rows = self.rows[self.rows["present"] | (self.rows["read_at"] >= before)]

    def expected(self, now: float) -> Poses:
        """Everyone, where they will be if they keep their velocity."""
        joints = self.rows["joints"].copy()
        joints[..., :2] += (self.rows["velocity"] * (now - self.rows["read_at"])[:, None])[:, None]
        return Poses(joints, self.rows["score"])

    def match(self, poses: Poses, their_looks: Array, now: float) -> Array:
        """Each pose's row, or -1. The likeliest pairs are made first."""
        matches = np.full(len(poses), -1)
        costs = self._costs(poses, their_looks, now)
        taken = set()
        candidates = np.argwhere(costs < HIGHEST_COST)
        for person, row in candidates[costs[tuple(candidates.T)].argsort(kind="stable")].tolist():
            if matches[person] < 0 and row not in taken:
                matches[person] = row
                taken.add(row)
        return matches

    def update(self, matches: Array, poses: Poses, their_looks: Array, now: float, settings: Settings) -> None:
        """Those matched move on, and are filtered if they are marked present; the others become new rows."""
        new = np.zeros(len(poses), TRACK)
        new["reads"], new["read_at"], new["present"], new["score"] = 1, now, True, poses.scores
        new["size"], new["joints"], new["looks"], new["filtered"] = _sizes(poses), poses.joints, their_looks, poses.xy
        known = matches >= 0
        self.rows[matches[known]] = _carried_on(self.rows[matches[known]], new[known], settings)
        newcomers = new[~known]
        newcomers["id"] = self._issued + 1 + np.arange(len(newcomers))
        self._issued += len(newcomers)
        self.rows = np.concatenate((self.rows, newcomers))

    def _costs(self, poses: Poses, their_looks: Array, now: float) -> Array:
        rows, sizes = self.rows, _sizes(poses)[:, None]
        seconds, size = now - rows["read_at"], np.maximum(sizes, rows["size"])
        weights = poses.joints[:, None, :, 2] * rows["joints"][..., 2] + 1e-3
        apart = np.linalg.norm(poses.xy[:, None] - self.expected(now).xy, axis=3)
        reach = size * (REACH + REACH_A_SECOND * seconds) + np.linalg.norm(rows["velocity"], axis=1) * seconds
        distance = (apart * weights).sum(2) / weights.sum(2) / reach
        unlike = looks.differences(their_looks, rows["looks"]) / UNLIKE + 0.7 * np.abs(np.log(sizes / rows["size"]))
        # Someone just seen at this very place is the same person, even if a light has come on.
        costs = distance + np.where(rows["present"] & (distance < 0.25), unlike.clip(max=1), unlike)
        doubt = 0.1 * ~rows["present"] + 0.3 * np.exp(-rows["reads"] / 5)  # a flicker must not take over an id
        return np.where(distance < 1, costs + doubt, np.inf)


def _sizes(poses: Poses) -> Array:
    return np.maximum(statures(poses), geometry.extents(poses.boxes).max(1))


def _carried_on(old: Array, new: Array, settings: Settings) -> Array:
    seconds = (new["read_at"] - old["read_at"])[:, None]
    xy, weights = new["joints"][..., :2], (new["joints"][..., 2:] * old["joints"][..., 2:]) ** 2 + 1e-4
    velocity = ((xy - old["joints"][..., :2]) * weights).sum(1) / weights.sum(1) / seconds
    trust = np.maximum(share(VELOCITY_CUTOFF, seconds), 1 / old["reads"][:, None])
    new["id"], new["reads"] = old["id"], old["reads"] + 1
    new["velocity"] = old["velocity"] + trust * (velocity - old["velocity"])
    new["size"] = old["size"] + trust[:, 0] * (new["size"] - old["size"])
    new["looks"] = looks.blend(old["looks"], new["looks"], share(LOOKS_CUTOFF, seconds).clip(max=0.3)[..., None])
    if settings.filter_cutoff:
        beta = settings.filter_beta / new["size"][:, None, None]
        filtered, speed = one_euro(
            xy, old["filtered"], old["filtered_speed"], seconds[..., None], settings.filter_cutoff, beta
        )
        steady = old["present"][:, None, None] & (old["joints"][..., 2:] > 0)
        new["filtered"], new["filtered_speed"] = np.where(steady, filtered, xy), speed * steady
    return new

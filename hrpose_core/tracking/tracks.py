"""The table of one camera's people: their states, where they are heading, and their filtered joints."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from hrpose_core.anatomy.similarity import statures
from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Poses
from hrpose_core.settings import Settings
from hrpose_core.tracking import appearance, sides, stillness
from hrpose_core.tracking.one_euro import one_euro, smoothing_factor


class State(IntEnum):
    TENTATIVE = 0
    """Found, but without an id yet: doubtful, or perhaps someone hidden who is coming back."""
    SEEN = 1
    """Found at their last turn to be read."""
    PREDICTED = 2
    """Out of sight for a moment, and reported where they should be."""
    LOST = 3
    """Not reported, but remembered so that they get their id back."""


_JOINTS = len(COCO.joints)
TRACK = np.dtype(
    [
        ("id", int),  # 0 while tentative
        ("state", int),
        ("reads", int),
        ("found_at", float),
        ("read_at", float),
        ("tried_at", float),  # when they were last read for, with or without success
        ("glanced_at", float),  # when a glance last showed any sign of them
        ("score", float),
        ("size", float),  # in pixels
        ("joints", float, (_JOINTS, 3)),
        ("velocity", float, 2),  # in pixels a second, without the camera's own motion
        ("appearance", float, (appearance.PARTS, 3)),
        ("probes", np.uint8, (_JOINTS, stillness.PROBES, 3)),
        ("swap_seconds", float, sides.LIMBS),
        ("filtered", float, (_JOINTS, 2)),
        ("filtered_speed", float, (_JOINTS, 2)),
    ]
)
VELOCITY_CUTOFF, APPEARANCE_CUTOFF = 1.0, 0.2
"""In hertz."""
MOVING_SPEED = 0.15
"""The speed from which a person counts as moving, in body heights a second. Less may be the reader's noise."""
OVERLAPPED_WEIGHT = 0.25
"""How much an observation counts for velocity and appearance while another person's box covers it."""
RESTING_CUTOFF_SHARE = 0.3
"""Where the pixels have not changed, a reading differs from the last by noise alone, and is filtered harder."""
MAX_EXTRAPOLATION_SECONDS = 3.0
"""Seconds for which someone unseen is taken to keep their velocity."""
LONGEST_STEADY_GAP = 0.3
"""Seconds between two readings up to which the first says anything about the second's limbs."""


def in_view(rows: Array) -> Array:
    return rows["state"] <= State.SEEN


def is_moving(rows: Array) -> Array:
    return np.linalg.norm(rows["velocity"], axis=1) > MOVING_SPEED * rows["size"]


def travel(rows: Array, now: Array | float) -> Array:
    """[rows, 1, 2]: how far each has come since they were read, if they have kept their velocity."""
    return (rows["velocity"] * (now - rows["read_at"]).clip(max=MAX_EXTRAPOLATION_SECONDS)[:, None])[:, None]


def expected(rows: Array, now: Array | float) -> Poses:
    joints = rows["joints"].copy()
    joints[..., :2] += travel(rows, now)
    return Poses(joints, rows["score"])


def shown(rows: Array, now: float) -> Poses:
    xy = rows["filtered"] + np.where(is_moving(rows)[:, None, None], travel(rows, now), 0)
    return Poses(np.dstack((xy, rows["joints"][..., 2])), rows["score"])


def move_with_camera(rows: Array, affine: Array) -> None:
    linear, shift = affine[:, :2], affine[:, 2]
    rows["joints"][..., :2] = rows["joints"][..., :2] @ linear.T + shift
    rows["filtered"] = rows["filtered"] @ linear.T + shift
    rows["velocity"] = rows["velocity"] @ linear.T
    rows["size"] *= np.linalg.norm(linear[0])


def observations(poses: Poses, frame: HostFrame, now: float) -> Array:
    """Each pose as a tentative track of its own."""
    rows = np.zeros(len(poses), TRACK)
    if not len(rows):
        return rows
    for name in ("found_at", "read_at", "tried_at", "glanced_at"):
        rows[name] = now
    rows["reads"], rows["score"], rows["joints"], rows["filtered"] = 1, poses.scores, poses.joints, poses.xy
    rows["size"] = np.maximum(statures(poses), geometry.extents(poses.boxes).max(1))
    rows["appearance"] = appearance.describe(poses, rows["size"], frame)
    return rows


def updated(old: Array, observed: Array, in_the_clear: Array, at_rest: Array, settings: Settings) -> Array:
    """Updates the tracks `old`, row by row. Observations of people who are not `in_the_clear` count for less."""
    new, seconds = observed.copy(), (observed["read_at"] - old["read_at"])[:, None]
    new["id"], new["found_at"], new["reads"] = old["id"], old["found_at"], old["reads"] + 1
    new["state"] = np.where(old["id"] > 0, State.SEEN, State.TENTATIVE)
    new["glanced_at"] = np.where(in_view(old), old["glanced_at"], new["glanced_at"])
    steady = in_view(old) & (seconds[:, 0] <= LONGEST_STEADY_GAP)
    joints, swap_seconds = sides.keep_sides(
        new["joints"], expected(old, observed["read_at"]).joints, old["size"], seconds[:, 0], old["swap_seconds"]
    )
    new["joints"][steady], new["swap_seconds"][steady] = joints[steady], swap_seconds[steady]

    xy, weights = new["joints"][..., :2], (new["joints"][..., 2:] * old["joints"][..., 2:]) ** 2 + 1e-4
    velocity = ((xy - old["joints"][..., :2]) * weights).sum(1) / weights.sum(1) / seconds
    overlap_weight = np.where(in_the_clear, 1, OVERLAPPED_WEIGHT)[:, None]
    velocity_gain = np.maximum(smoothing_factor(overlap_weight * VELOCITY_CUTOFF, seconds), 1 / old["reads"][:, None])
    new["velocity"] = old["velocity"] + velocity_gain * (velocity - old["velocity"])
    new["size"] = old["size"] + velocity_gain[:, 0] * (new["size"] - old["size"])
    appearance_gain = np.maximum(smoothing_factor(APPEARANCE_CUTOFF, seconds).clip(max=0.2), 1 / new["reads"][:, None])
    new["appearance"] = appearance.blend(
        old["appearance"], new["appearance"], (overlap_weight * appearance_gain)[..., None]
    )
    new["filtered"] = xy
    if settings.filter_cutoff:
        cutoff_scale = np.where(at_rest, RESTING_CUTOFF_SHARE, 1)[:, None, None]
        cutoff, beta = (
            cutoff_scale * settings.filter_cutoff,
            cutoff_scale * settings.filter_beta / new["size"][:, None, None],
        )
        filtered, speed = one_euro(xy, old["filtered"], old["filtered_speed"], seconds[..., None], cutoff, beta)
        smooth = in_view(old)[:, None, None] & (old["joints"][..., 2:] > 0)
        new["filtered"], new["filtered_speed"] = np.where(smooth, filtered, xy), np.where(smooth, speed, 0)
    return new

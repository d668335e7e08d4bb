"""Joint names and what follows from them: mirror pairs, limbs and tolerances."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]
    sigmas: tuple[float, ...]
    """Each joint's tolerance in object keypoint similarity (OKS)."""

    def indices(self, names: tuple[str, ...]) -> list[int]:
        return [self.joints.index(name) for name in names]

    @property
    def mirror(self) -> list[int]:
        """For each joint, the one that takes its place in a mirrored image."""
        other = {"left": "right", "right": "left"}
        return self.indices(tuple("_".join(other.get(w, w) for w in name.split("_")) for name in self.joints))

    @property
    def upper_body(self) -> NDArray[np.bool_]:
        return np.array([not name.endswith(("hip", "knee", "ankle", "pelvis")) for name in self.joints])


def _both_sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


COCO = Skeleton(
    "coco",
    ("nose", *_both_sides("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")),
    (0.026, *(sigma for sigma in (0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089) for _ in range(2))),
)

TORSO = COCO.indices(("left_shoulder", "right_shoulder", "left_hip", "right_hip"))

# MPII defines no tolerances: these are those of the nearest COCO joints, and only training uses them.
MPII = Skeleton(
    "mpii",
    (
        *("right_ankle", "right_knee", "right_hip", "left_hip", "left_knee", "left_ankle"),
        *("pelvis", "thorax", "upper_neck", "head_top"),
        *("right_wrist", "right_elbow", "right_shoulder", "left_shoulder", "left_elbow", "left_wrist"),
    ),
    (0.089, 0.087, 0.107, 0.107, 0.087, 0.089, 0.107, 0.079, 0.079, 0.035, 0.062, 0.072, 0.079, 0.079, 0.072, 0.062),
)

SKELETONS = {skeleton.name: skeleton for skeleton in (COCO, MPII)}

_LIMB_SHARES = {
    **{
        (start.format(side), end.format(side)): share
        for side in ("left", "right")
        for start, end, share in (
            ("nose", "{}_eye", 0.025),
            ("{}_eye", "{}_ear", 0.045),
            ("{}_ear", "{}_shoulder", 0.12),
            ("{}_shoulder", "{}_elbow", 0.16),
            ("{}_elbow", "{}_wrist", 0.13),
            ("{}_shoulder", "{}_hip", 0.30),
            ("{}_hip", "{}_knee", 0.21),
            ("{}_knee", "{}_ankle", 0.21),
        )
    },
    ("left_shoulder", "right_shoulder"): 0.16,
    ("left_hip", "right_hip"): 0.11,
}
LIMBS = np.array([COCO.indices(pair) for pair in _LIMB_SHARES])
"""Pairs of COCO joints that a limb connects."""
LIMB_SHARES = np.array(list(_LIMB_SHARES.values()))
"""Each limb's usual length in a picture, as a share of the person's standing height."""

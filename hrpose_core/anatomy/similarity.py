"""How large and how alike poses are."""

from __future__ import annotations

import numpy as np

from hrpose_core.anatomy.skeleton import COCO, LIMB_SHARES, LIMBS
from hrpose_core.arrays import Array
from hrpose_core.imaging import geometry
from hrpose_core.results import Poses

NMS_OKS = 0.5
MUCH_LESS_SURE = 0.7
SURE_JOINT = 0.25
BODY_BEYOND_JOINTS = np.array((0.05, 0.09, 0.05, 0.05))
"""How far a person's box extends past their joints on each side, as a share of their height."""
_AXIS = (
    COCO.indices(("left_shoulder", "right_shoulder")),
    COCO.indices(("left_hip", "right_hip", "left_knee", "right_knee")),
)


def statures(poses: Poses) -> Array:
    """How tall each person would stand, in pixels, judged by the limbs that are seen; 0 without any."""
    return statures_of(poses.xy, poses.seen)


def statures_of(points: Array, seen: Array) -> Array:
    """The same for joints [people, 17, 2 or 3] in any unit."""
    whole_limbs = seen[:, LIMBS].all(2)
    lengths = np.linalg.norm(points[:, LIMBS[:, 0]] - points[:, LIMBS[:, 1]], axis=2)
    return np.where(whole_limbs, lengths, 0).sum(1) / (whole_limbs @ LIMB_SHARES).clip(1e-9)


def body_boxes(poses: Poses) -> Array:
    """The box that a detector would draw around each person."""
    sure = poses.joints[..., 2] > np.minimum(SURE_JOINT, poses.joints[..., 2].max(1, keepdims=True) / 2)
    return geometry.grown(geometry.bounds(poses.xy, sure), statures(poses)[:, None] * BODY_BEYOND_JOINTS)


def tilts(poses: Poses) -> Array:
    """Radians by which each body leans clockwise, from its hips and knees to its shoulders; 0 if they are not seen."""
    scores, xy = poses.joints[..., 2:], poses.xy
    top, bottom = ((xy[:, part] * scores[:, part]).sum(1) / scores[:, part].sum(1).clip(1e-9) for part in _AXIS)
    known = np.all([scores[:, part, 0].max(1) > SURE_JOINT for part in _AXIS], 0)
    return np.where(known, np.arctan2(top[:, 0] - bottom[:, 0], bottom[:, 1] - top[:, 1]), 0.0)


def keypoint_similarity(a: Array, b: Array, areas: Array, sigmas: tuple[float, ...] = COCO.sigmas) -> Array:
    """COCO's keypoint similarity of points [..., joints, 2], for people who cover `areas` [...] pixels.

    exp(-d² / (2 area (2 sigma)²)), for the distance d. Its mean over the joints is OKS.
    """
    return np.exp(-np.square(a - b).sum(-1) / (8 * np.maximum(areas, 1)[..., None] * np.square(sigmas)))


def may_be_parts(poses: Poses) -> Array:
    """[people]: which poses lie in the box of a much surer one, as a pair of legs or someone half hidden does."""
    boxes = poses.boxes
    within = geometry.intersections(boxes, body_boxes(poses)) > 0.85 * geometry.areas(boxes)[:, None]
    return (within & (poses.scores[:, None] < MUCH_LESS_SURE * poses.scores)).sum(1) > 0


def oks_nms(poses: Poses) -> Poses:
    """Non-maximum suppression by OKS: a pose is dropped if most of its joints lie on a surer one. Sorts by score."""
    if len(poses) < 2:
        return poses
    poses = poses.select(np.argsort(-poses.scores, kind="stable"))
    return poses.select(oks_nms_indices(poses))


def oks_nms_indices(poses: Poses) -> list[int]:
    """Non-maximum suppression by OKS, in the order given: the indices of the poses that repeat no earlier one."""
    weights = poses.joints[..., 2] / poses.joints[..., 2].sum(1, keepdims=True).clip(1e-9)
    areas = np.maximum(geometry.areas(poses.boxes), 0.05 * statures(poses) ** 2)  # side-on, a box is very thin
    # Two readings of one person may disagree on which side is the left.
    either_side = np.stack((poses.xy, poses.xy[:, COCO.mirror]))[:, None]
    similarity = keypoint_similarity(poses.xy[:, None], either_side, np.minimum(areas[:, None], areas)).max(0)
    explained = (similarity * weights[:, None]).sum(2) > NMS_OKS
    kept: list[int] = []
    for index in range(len(poses)):
        if not explained[index, kept].any():
            kept.append(index)
    return kept

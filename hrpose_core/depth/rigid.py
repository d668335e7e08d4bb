"""Rigid transforms as 4 x 4 matrices, and rotations as quaternions (x, y, z, w)."""

from __future__ import annotations

import numpy as np

from hrpose_core.arrays import Array


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def apply(transform: Array, points: Array) -> Array:
    """Applies a 4 x 4 transform to points [..., 3]."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def from_pose(pose: Array) -> Array:
    """`pose` is a translation and a quaternion, [7]."""
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = rotation_matrices(pose[3:]), pose[:3]
    return transform


def rotation_matrices(quaternions: Array) -> Array:
    """[..., 4] to [..., 3, 3]."""
    x, y, z, w = np.moveaxis(unit(quaternions), -1, 0)
    rows = (
        (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def quaternions(matrices: Array) -> Array:
    """[n, 3, 3] to [n, 4], with w at least 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrices.transpose(1, 2, 0)
    # Row i is the quaternion times 4 q_i. The one with the largest q_i is the most exact.
    multiples = np.array(
        (
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        )
    ).transpose(2, 0, 1)
    found = unit(multiples[np.arange(len(matrices)), multiples.diagonal(0, 1, 2).argmax(1)])
    return np.where(found[:, 3:] < 0, -found, found)


def interpolate(before: Array, after: Array, share: float) -> Array:
    """Interpolates poses [7] as tf2 does: in a line, and by slerp. A `share` above 1 extrapolates."""
    a, b = unit(before[3:]), unit(after[3:])
    if a @ b < 0:  # q and -q are the same rotation; take the short way
        b = -b
    angle = max(float(np.arccos(min(float(a @ b), 1))), 1e-9)
    turned = (np.sin((1 - share) * angle) * a + np.sin(share * angle) * b) / np.sin(angle)
    return np.concatenate((before[:3] + share * (after[:3] - before[:3]), turned))

"""MPII's PCKh@0.5: the share of joints within half a head size of their label."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import scipy.io

from hrpose_core.anatomy.skeleton import MPII, Skeleton
from hrpose_core.arrays import Array
from hrpose_core.errors import InputError, first_line
from hrpose_core.labels import Labels
from hrpose_core.results import Poses

HEAD_PER_DIAGONAL = 0.6
_UNSCORED = ("pelvis", "thorax")


def read_head_sizes(path: Path, labels: Labels) -> Array:
    """From `mpii_gt_val.mat` (HRNet's `gt_valid.mat`), which has a head box for each record of the labels."""
    try:
        corners = scipy.io.loadmat(str(path))["headboxes_src"].astype(float).reshape(2, 2, -1)
    except (OSError, KeyError, ValueError, scipy.io.matlab.MatReadError) as error:
        raise InputError(f"{path} is not a MATLAB file with headboxes_src ({first_line(error)})") from error
    people = sum(len(photo.rows) for photo in labels.photos)
    if corners.shape[2] != people:
        raise InputError(f"{path} has {corners.shape[2]} head boxes, but the labels have {people} people")
    return HEAD_PER_DIAGONAL * np.linalg.norm(corners[1] - corners[0], axis=0)


def pckh(labels: Labels, poses: Poses, skeleton: Skeleton, head_sizes: Array) -> dict[str, float | None]:
    """`poses` has one for each posed person, in order. Only the joints that `skeleton` shares with MPII count."""
    names = tuple(name for name in MPII.joints if name in skeleton.joints and name not in _UNSCORED)
    truth = np.concatenate([photo.joints[photo.posed] for photo in labels.photos])[:, MPII.indices(names)]
    rows = np.concatenate([photo.rows[photo.posed] for photo in labels.photos])
    errors = np.linalg.norm(poses.xy[:, skeleton.indices(names)] - truth[..., :2], axis=2) / head_sizes[rows, None]
    return {"PCKh@0.5": float((errors[truth[..., 2] > 0] <= 0.5).mean()), "joints scored": len(names)}

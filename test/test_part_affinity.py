import numpy as np
import pytest

from hrpose_core import COCO
from hrpose_core.estimators.part_affinity import JOINTS, LIMBS, decode

from support import standing


def ideal_maps(people, without=()):
    """What a perfect network would answer for poses given in cells."""
    cells = np.dstack(np.meshgrid(np.arange(70), np.arange(50)))
    heatmaps, fields = np.zeros((18, 50, 70), np.float32), np.zeros((19, 50, 70, 2), np.float32)
    for person in people.xy:
        at = dict(zip(COCO.joints, person, strict=True)) | {"neck": person[5:7].mean(0)}
        for kind, name in enumerate(JOINTS):
            if name not in without:
                heatmaps[kind] = np.maximum(heatmaps[kind], np.exp(-np.square(cells - at[name]).sum(2) / 1.5))
        for limb, (start, end) in enumerate((at[JOINTS[a]], at[JOINTS[b]]) for a, b in LIMBS):
            length = np.linalg.norm(end - start)
            direction = (end - start) / length
            nearest = start + ((cells - start) @ direction).clip(0, length)[..., None] * direction
            fields[limb][np.linalg.norm(cells - nearest, axis=2) < 1.2] = direction
    return heatmaps, fields.transpose(0, 3, 1, 2).reshape(38, 50, 70)


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_are_kept_apart_and_placed_within_a_tenth_of_a_cell(seed):
    jitter = np.random.default_rng(seed).uniform(0, 1, (3, 3))
    people = standing(*(jitter + [(12, 4, 38), (31, 2, 42), (52, 8, 34)]))
    poses = decode(*ideal_maps(people), min_joints=3)
    assert len(poses) == 3
    assert np.abs(poses.xy[np.argsort(poses.xy[:, 0, 0])] - people.xy).max() < 0.1


def test_a_missing_joint_scores_zero_and_lies_on_its_neighbour():
    (joints,) = decode(*ideal_maps(standing((30, 3, 40)), without=["left_wrist"]), min_joints=3).joints
    elbow, wrist = COCO.indices(("left_elbow", "left_wrist"))
    assert joints[wrist].tolist() == [*joints[elbow, :2], 0]
    assert np.count_nonzero(joints[:, 2]) == 16


def test_peaks_without_fields_are_nobody():
    heatmaps, fields = ideal_maps(standing((30, 3, 40)))
    assert len(decode(heatmaps, 0 * fields, min_joints=2)) == 0
    assert len(decode(0 * heatmaps, fields, min_joints=2)) == 0


def test_maps_full_of_noise_still_give_valid_poses():
    rng = np.random.default_rng(0)
    poses = decode(rng.random((18, 60, 60), np.float32), np.ones((38, 60, 60), np.float32), min_joints=3)
    assert len(poses) > 20
    assert np.isfinite(poses.joints).all()

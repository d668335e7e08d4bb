"""The bundled weights on the demo clip, against poses that were model-labelled by PP-TinyPose."""

import json
from pathlib import Path

import numpy as np
import pytest

from hrpose_core import PosePipeline
from hrpose_core.anatomy.similarity import keypoint_similarity
from hrpose_core.sources.videos import Video

from support import CLIP

LABELS = json.loads(Path(__file__).with_name("park_poses.json").read_text())


def best_oks(person, poses):
    joints = np.reshape(person["keypoints"], (17, 3))
    similarity = keypoint_similarity(poses.xy, joints[:, :2], np.array(person["area"]))
    return similarity[:, joints[:, 2] > 0].mean(1).max(initial=0)


@pytest.mark.parametrize(
    ("weights", "tracked", "least_oks"), [("", False, 0.72), ("", True, 0.68), ("multipath", False, 0.72)]
)
def test_the_people_in_the_demo_clip_are_found_and_read_well(mppose, weights, tracked, least_oks):
    pipeline, scores, strangers = PosePipeline(weights=weights) if weights else mppose, [], 0
    for shot in Video(CLIP):
        people = [person for person in LABELS if person["image_id"] == shot.id]
        if people or tracked:
            poses = pipeline(shot.load(), shot.stamp if tracked else None, "accuracy").poses
            scores += [best_oks(person, poses) for person in people]
            strangers += max(len(poses) - 2, 0)
    assert len(scores) == len(LABELS)
    assert np.mean(scores) > least_oks
    assert sorted(scores)[2] > 0.25  # the bundled networks miss two
    assert strangers <= 1

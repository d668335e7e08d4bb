import numpy as np

from hrpose_core.anatomy.similarity import oks_nms, statures
from hrpose_core.anatomy.skeleton import COCO

from support import standing


def test_a_second_reading_of_one_person_goes_but_their_neighbour_stays():
    whole, neighbour, again = (100, 100, 200, 0.9), (150, 100, 200, 0.8), (102, 101, 200, 0.5)
    poses = standing(again, neighbour, whole)
    poses.joints[0, 11:] = 0  # cut off by its region's edge
    assert oks_nms(poses).scores.tolist() == [0.9, 0.8]


def test_a_second_reading_goes_though_it_has_left_and_right_swapped():
    poses = standing((100, 100, 200, 0.9), (101, 100, 200, 0.8))
    poses.joints[1] = poses.joints[1, COCO.mirror]
    assert oks_nms(poses).scores.tolist() == [0.9]


def test_stature_is_judged_from_half_a_body_too():
    poses = standing((0, 0, 200), (0, 0, 200))
    poses.joints[1, 11:, 2] = 0
    assert np.allclose(statures(poses), 200, rtol=0.15)

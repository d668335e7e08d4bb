import numpy as np

from hrpose_core.similarity import distinct, statures
from hrpose_core.tracking import Tracker

from support import standing


def test_people_who_cross_keep_their_ids_in_any_order():
    tracker = Tracker(patience=5)
    for frame in range(20):
        people = [(100 + 30 * frame, 100, 200), (690 - 30 * frame, 105, 200)]
        order = 1 if frame % 2 == 0 else -1
        assert tracker(standing(*people[::order])).tolist() == [1, 2][::order]


def test_an_id_outlasts_a_short_absence_but_not_a_long_one():
    tracker, person = Tracker(patience=3), standing((100, 100, 200))
    ids = []
    for absence in (0, 3, 4):
        for _ in range(absence):
            assert tracker(standing()).tolist() == []
        ids += tracker(person).tolist()
    assert ids == [1, 1, 2]


def test_a_newcomer_elsewhere_does_not_inherit_an_id():
    tracker = Tracker(patience=5)
    tracker(standing((100, 100, 200)))
    assert tracker(standing((900, 100, 200))).tolist() == [2]


def test_a_second_reading_of_one_person_goes_but_their_neighbour_stays():
    whole, neighbour, again = (100, 100, 200, 0.9), (150, 100, 200, 0.8), (102, 101, 200, 0.5)
    poses = standing(again, neighbour, whole)
    poses.joints[0, 11:] = 0  # cut off by its region's edge
    assert distinct(poses).scores.tolist() == [0.9, 0.8]


def test_stature_is_judged_from_half_a_body_too():
    poses = standing((0, 0, 200), (0, 0, 200))
    poses.joints[1, 11:, 2] = 0
    assert np.allclose(statures(poses), 200, rtol=0.15)

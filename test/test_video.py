"""Tracking and filtering: first on puppets, whose true joints are known, then with the real networks on footage."""

import itertools

import cv2
import numpy as np
import pytest

from hrpose_core import Glance, PosePipeline, Regions, geometry
from hrpose_core.similarity import body_boxes
from hrpose_core.sources.videos import Video

from support import CLIP, standing

SIZE = (1280, 480)
COLOURS = [(200, 30, 30), (30, 30, 200), (30, 200, 30)]


class Puppets:
    """An estimator that finds whoever is on its stage, but only in the regions that it is asked to read."""

    device, description = "cpu", "puppets"

    def __init__(self, **settings):
        self.pipeline, self.glances, self.reads = PosePipeline(self, **settings), 0, 0

    def show(self, poses, stamp, colours=(), size=SIZE):
        self.poses, image = poses, np.full((size[1], size[0], 3), 128, np.uint8)
        for (x0, y0, x1, y1), colour in zip(poses.boxes.astype(int).clip(0), colours, strict=False):
            image[y0:y1, x0:x1] = colour
        return self.pipeline(image, stamp)

    def glance(self, frame):
        self.glances += 1
        return Glance(np.zeros((2, 2)), self.follow(self.poses, frame.size))

    def follow(self, expected, size):
        return Regions(body_boxes(expected), expected.scores)

    def read(self, frame, regions):
        self.reads += len(regions)
        fit = geometry.overlaps(regions.boxes, body_boxes(self.poses))
        return self.poses.select(np.unique(np.nonzero((fit > 0.2) & (fit == fit.max(1, keepdims=True, initial=0)))[1]))


def ids_from_left(result):
    return result.track_ids[result.poses.boxes[:, 0].argsort()].tolist()


@pytest.mark.parametrize("seed", range(8))
def test_ids_hold_through_a_crossing_in_which_one_hides_the_other(seed):
    rng, stage = np.random.default_rng(seed), Puppets()
    speeds, heights, rate = rng.uniform(150, 450, 2), rng.uniform(180, 260, 2), rng.choice([10, 30, 60])
    for stamp in np.arange(-1, 1, 1 / rate):
        people = [(640 + speeds[0] * stamp, 100, heights[0]), (640 - speeds[1] * stamp, 100, heights[1])]
        poses = standing(*people[: 1 + (abs(people[0][0] - people[1][0]) > 50)])
        poses.joints[..., :2] += rng.normal(0, 1.5, poses.xy.shape)
        result = stage.show(poses, stamp)
    assert ids_from_left(result) == [2, 1]


def test_clothes_tell_apart_two_who_meet_unseen_and_turn_back():
    stage = Puppets()
    for stamp in np.arange(-1, 1, 1 / 30):
        gap = 40 + 200 * abs(stamp)
        hidden = abs(stamp) < 0.4
        result = stage.show(standing(*[(640 - gap, 100, 200), (640 + gap, 100, 200)] * (not hidden)), stamp, COLOURS)
    assert ids_from_left(result) == [1, 2]


@pytest.mark.parametrize(("hidden", "last_id"), [(1.0, 1), (2.5, 2)])
def test_an_id_outlasts_a_second_behind_a_pillar_and_the_pose_does_not(hidden, last_id):
    stage = Puppets()
    for stamp in np.arange(0, 1.5 + hidden, 1 / 30):
        behind = 1 < stamp < 1 + hidden
        result = stage.show(standing(*[(100 + 250 * stamp, 100, 200)] * (not behind)), stamp)
        assert not (behind and len(result.poses))
    assert result.track_ids.tolist() == [last_id]


@pytest.mark.parametrize("rate", [7, 30, 60])
@pytest.mark.parametrize("arrival", [0.5, 0.55, 0.6, 0.65])
def test_a_newcomer_is_found_within_200_ms_and_gets_an_id_of_their_own(rate, arrival):
    stage, stamps = Puppets(), np.arange(0, 1, 1 / rate)
    results = [stage.show(standing((100, 100, 200), *[(900, 100, 200)] * int(t >= arrival)), t) for t in stamps]
    found = next(stamp for stamp, result in zip(stamps, results, strict=True) if len(result.poses) == 2)
    assert found - stamps[stamps >= arrival][0] <= 0.15
    assert ids_from_left(results[-1]) == [1, 2]
    assert stage.glances <= 7


def test_someone_who_outruns_their_box_is_found_in_the_same_frame():
    stage = Puppets()
    assert [len(stage.show(standing((x, 100, 100)), n / 30).poses) for n, x in enumerate((100, 100, 160))] == [1, 1, 1]


def test_a_doubtful_pose_within_a_sure_one_starts_no_track_but_keeps_one():
    stage, sure = Puppets(), (100, 20, 440, 0.9)
    assert len(stage.show(standing(sure, (100, 300, 150, 0.5)), 0).poses) == 1
    assert len(stage.show(standing(sure, (100, 300, 150, 0.8)), 0.2).poses) == 2
    assert len(stage.show(standing(sure, (100, 300, 150, 0.5)), 0.4).poses) == 2


def test_a_crowd_is_served_in_turn_and_nobody_is_dropped():
    stage, crowd = Puppets(reads_per_frame=4), standing(*[(60 + 110 * place, 100, 150) for place in range(11)])
    stage.show(crowd, 0)
    for frame in range(1, 20):
        stage.reads = 0
        result = stage.show(crowd, frame / 30)
        assert (stage.reads, (result.ages == 0).sum(), ids_from_left(result)) == (4, 4, list(range(1, 12)))
        assert result.ages.max() < 2.5 / 30


@pytest.mark.parametrize(
    "stamps", [[0] * 4, [5, 5, 5, 5], [9, 9.03, 1, 1.03], [1, np.nan, 1.1, 1.2], [2e9, 0, 2e9 + 0.06, 2e9 + 0.1]]
)
def test_stamps_that_stand_still_or_go_back_give_the_right_joints_and_keep_the_id(stamps):
    stage = Puppets()
    for frame, stamp in enumerate(stamps):
        poses = standing((100 + 20 * frame, 100, 200))
        result = stage.show(poses, stamp)
        assert result.track_ids.tolist() == [1]
        assert np.abs(result.poses.xy - poses.xy).max() < 12


def test_a_new_resolution_is_searched_at_once():
    stage = Puppets()
    stage.show(standing((1000, 100, 300)), 0)
    half = standing((500, 50, 150))
    assert np.allclose(stage.show(half, 0.03, size=(640, 240)).poses.xy, half.xy)


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_the_filter_lags_a_fast_wrist_by_less_than_a_frame(rate):
    stage, stamps, shown = Puppets(), np.arange(0, 2, 1 / rate), []
    true = 60 * np.sin(2 * np.pi * 1.5 * stamps) * (stamps > 2 / 3)  # a wave of up to 3 m/s, from rest
    for stamp, offset in zip(stamps, true, strict=True):
        poses = standing((300, 100, 300))
        poses.joints[0, 9, 0] += offset
        shown.append(stage.show(poses, stamp).poses.xy[0, 9, 0] - standing((300, 100, 300)).xy[0, 9, 0])
    assert np.abs(shown - true).max() < np.abs(np.diff(true)).max()


def test_the_filter_goes_by_stamps_and_not_by_frames():
    def after_a_tenth_of_a_second(frames):
        stage = Puppets(filter_beta=0)
        return [stage.show(standing((300 + 4 * (n > 0), 100, 300)), n / frames / 10) for n in range(frames + 1)][-1]

    slow, fast = (after_a_tenth_of_a_second(frames).poses.xy[0, 0, 0] for frames in (3, 12))
    assert 301 < slow < 303
    assert slow == pytest.approx(fast, abs=0.1)


def test_cameras_share_a_model_and_not_their_tracks(person):
    pipeline = PosePipeline("mppose")
    for frame, camera in itertools.product(range(3), ("front", "rear")):
        assert pipeline(person if camera == "front" else person[:, ::-1], frame / 30, camera).track_ids.tolist() == [1]


def test_a_still_person_jitters_half_as_much_when_filtered(person):
    def jitter(**settings):
        pipeline, rng = PosePipeline("mppose", **settings), np.random.default_rng(0)
        frames = (cv2.add(person, rng.normal(0, 5, person.shape), dtype=cv2.CV_8U) for _ in range(40))
        joints = [pipeline(frame, number / 30).poses.xy[0] for number, frame in enumerate(frames)]
        return np.median(np.linalg.norm(np.diff(joints[10:], axis=0), axis=2).mean(0))

    assert jitter() < 0.5 * jitter(filter_cutoff=0)


@pytest.mark.parametrize("estimator", ["mppose", "openpose"])
def test_under_a_pan_with_an_occluder_and_a_cut_the_id_holds_and_no_pose_outlives_its_person(estimator, request):
    pipeline = PosePipeline(estimator, weights=request.getfixturevalue(estimator).settings.weights)
    shots = [shot.load() for shot in itertools.islice(Video(CLIP), 36, 96)]
    ids = []
    for number, shot in enumerate(shots):
        left = 880 - 11 * number  # half the window's width a second
        window = shot.shrink(shot.size)[500:, left : left + 660].copy()
        hidden, cut = 12 <= number < 42, number >= 54
        if hidden:
            window[:] = shots[0].shrink(shot.size)[500:, 100:760]
        result = pipeline(shot.shrink(shot.size)[:494, 1100:1760] if cut else window, number / 30)
        assert not ((hidden or cut) and len(result.poses))
        ids += result.track_ids.tolist()
    assert set(ids) == {1}
    assert len(ids) >= 18

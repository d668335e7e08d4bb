"""Tracking and filtering: first on puppets, whose true joints are known, then with the real networks on footage."""

import itertools
import time

import cv2
import numpy as np
import pytest

from hrpose_core import Glance, PosePipeline, Poses, Regions
from hrpose_core.anatomy.similarity import body_boxes, statures
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame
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
        fit = geometry.iou(regions.boxes, body_boxes(self.poses))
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
    stage = Puppets(track_patience=2)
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


@pytest.mark.parametrize(("score", "joints_seen"), [(0.5, 17), (0.9, 13)])
def test_a_poor_or_partial_reading_from_a_stray_box_does_not_replace_the_pose_of_someone_at_rest(score, joints_seen):
    stage, sure = Puppets(glance_period=0.01), standing((100, 100, 300, 0.9))
    last_read = next(n for n in range(60) if stage.show(sure, n / 30, COLOURS).ages[0] == 0 and n > 30)
    stage.glance = lambda _: Glance(np.zeros((2, 2)), Regions(np.array([[60.0, 100, 140, 190]]), np.ones(1)))
    stray = standing((108, 100, 300, score))
    stray.joints[:, joints_seen:, 2] = 0
    stage.read = lambda *_: stray
    result = stage.show(sure, (last_read + 1) / 30, COLOURS)
    assert len(result.regions) == 1
    assert result.track_ids.tolist() == [1]
    assert np.allclose(result.poses.xy, sure.xy)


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
    blank = np.zeros_like(person)
    views = {"front": np.hstack((person, blank, blank)), "rear": np.hstack((blank, blank, person[..., ::-1]))}
    for frame, camera in itertools.product(range(3), views):
        result = pipeline(views[camera], frame / 30, camera)
        assert (result.track_ids.tolist(), len(result.hidden.poses)) == ([1], 0)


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


def test_someone_hidden_is_predicted_for_a_second_and_has_no_joints_meanwhile():
    stage, hidden = Puppets(), {}
    for frame in range(75):
        result = stage.show(standing(*[(100 + 8 * frame, 100, 200)] * (frame < 30)), frame / 30)
        assert len(result.poses) == (frame < 30)
        hidden[frame] = result.hidden
    assert [len(hidden[frame].poses) for frame in (29, 30, 58, 61)] == [0, 1, 1, 0]
    assert (hidden[44].track_ids.tolist(), hidden[44].ages.tolist()) == ([1], [pytest.approx(0.5)])
    assert hidden[44].poses.xy[0, 0, 0] == pytest.approx(100 + 8 * 44, abs=8)


@pytest.mark.parametrize(("colour", "last_id"), [(COLOURS[0], 1), (COLOURS[1], 2)])
def test_whoever_comes_back_after_three_seconds_is_known_by_their_clothes(colour, last_id):
    stage = Puppets()
    for stamp in np.arange(0, 5, 1 / 15):
        x = 1200 - 200 * (abs(stamp - 2.5) - 1.5)
        people = standing(*[(x, 100, 200)] * int(x <= 1200))
        result = stage.show(people, stamp, [COLOURS[0] if stamp < 2 else colour])
    assert result.track_ids.tolist() == [last_id]


def test_after_a_long_gap_nobody_inherits_an_id_and_a_crowd_leaves_no_ghosts():
    stage, crowd = Puppets(reads_per_frame=2), standing(*[(60 + 110 * place, 100, 150) for place in range(8)])
    for frame in range(5):
        stage.show(crowd, frame / 30)
    result = stage.show(crowd.select([0]), 600)
    assert (result.track_ids.tolist(), len(result.hidden.poses)) == ([9], 0)


def test_a_reset_forgets_everyone_and_gives_no_id_again():
    stage, one = Puppets(), standing((100, 100, 200))
    assert stage.show(one, 0).track_ids.tolist() == [1]
    stage.pipeline.reset()
    assert stage.show(one, 0.03).track_ids.tolist() == [2]


def test_each_person_beyond_max_people_is_counted_once():
    stage, crowd = Puppets(max_people=5), standing(*[(60 + 110 * place, 100, 150) for place in range(8)])
    results = [stage.show(crowd, frame / 30) for frame in range(12)]
    assert {(len(result.poses), result.left_out) for result in results} == {(5, 3)}


def test_a_change_of_settings_during_a_frame_waits_for_the_next():
    class Meddling(Puppets):
        settings = None

        def read(self, frame, regions):
            self.pipeline.change(min_score=1)
            self.scores_in_use = self.settings.min_score
            return super().read(frame, regions)

    stage, one = Meddling(min_score=0.5), standing((100, 100, 200))
    assert (len(stage.show(one, 0).poses), stage.scores_in_use) == (1, 0.5)
    assert (len(stage.show(one, 0.03).poses), stage.scores_in_use) == (0, 1)


def test_legs_that_the_reader_swaps_for_a_moment_stay_and_a_lasting_swap_is_believed():
    stage, striding = Puppets(filter_cutoff=0), standing((300, 50, 400))
    striding.joints[0, 13:, 0] += (25, -25, 50, -50)
    swapped = Poses(striding.joints[:, [*range(13), 14, 13, 16, 15]], striding.scores)
    script = [striding] * 5 + [swapped] * 3 + [striding] * 5 + [swapped] * 25
    left_leads = [stage.show(pose, frame / 30).poses.xy[0, 15, 0] > 300 for frame, pose in enumerate(script)]
    assert all(left_leads[:20])
    assert not any(left_leads[-5:])


def test_ids_of_people_who_look_alike_hold_when_the_camera_jerks(park):
    stage, backdrop = Puppets(), cv2.resize(park, (2400, 1350))
    for frame, left in enumerate([500] * 5 + [620] * 3 + [510] * 3):
        stage.poses = standing(*[(x - left, 100, 120) for x in (900, 1020, 1140)])
        result = stage.pipeline(backdrop[300:1020, left : left + 1280], frame / 30)
        assert ids_from_left(result) == [1, 2, 3]


class InParts(Puppets):
    """Its glance has four parts, each a quarter of the stage. Its reads take `seconds_a_read` on a made-up clock."""

    seconds, seconds_a_read = 0.0, 0.004

    def glance_parts(self, size):
        return 4

    def glance_part(self, frame, part):
        self.parts.append(part)
        regions = self.follow(self.poses, frame.size)
        return Glance(np.zeros((2, 2)), regions.select(geometry.middles(regions.boxes)[:, 0] // 320 == part))

    def read(self, frame, regions):
        self.seconds += self.seconds_a_read * len(regions)
        return super().read(frame, regions)

    def show(self, *arguments):
        self.parts, self.glances = [], 0
        return super().show(*arguments)


def test_the_glance_is_spread_over_frames_and_covers_the_picture_once_a_period():
    stage, one, parts = InParts(), standing((100, 100, 200)), []
    stage.show(one, 0)
    for frame in range(1, 46):
        stage.show(one, frame / 30)
        assert (stage.glances, len(stage.parts)) in ((0, 0), (0, 1))
        parts += stage.parts
    assert parts == [0, 1, 2, 3] * 9


@pytest.mark.parametrize(("behind", "glances", "parts"), [(False, 1, 0), (True, 0, 1)])
def test_a_slow_camera_gets_whole_glances_and_a_node_that_is_behind_does_not(behind, glances, parts):
    stage = InParts()
    stage.show(standing((100, 100, 200)), 0)
    stage.glances = 0
    stage.pipeline(np.full((SIZE[1], SIZE[0], 3), 128, np.uint8), 1 / 5, dropping_frames=behind)
    assert (stage.glances, len(stage.parts)) == (glances, parts)


def test_a_frame_budget_cuts_reads_and_still_serves_everyone_and_finds_a_newcomer(monkeypatch):
    stage, crowd = (
        InParts(frame_budget=20, reads_per_frame=50),
        standing(*[(60 + 110 * n, 100, 150) for n in range(11)]),
    )
    monkeypatch.setattr(time, "perf_counter", lambda: stage.seconds)
    results = [stage.show(crowd.select(slice(10 + (frame >= 40))), frame / 30) for frame in range(49)]
    assert max(sum(result.milliseconds.values()) for result in results) <= 20
    assert (len(results[39].poses), len(results[-1].poses)) == (10, 11)
    assert results[-1].ages.max() < 0.2


def test_someone_at_rest_is_read_seldom_and_at_once_when_they_move(person):
    pipeline = PosePipeline()
    results = [pipeline(person, frame / 30) for frame in range(30)]
    assert all(len(result.poses) == 1 for result in results)
    assert 0.15 < max(result.ages[0] for result in results) <= 0.21
    assert sum(result.ages[0] == 0 for result in results) <= 10
    frame = 30
    while pipeline(person, frame / 30).ages[0]:
        frame += 1
    moved = person.copy()
    moved[150:300] = np.roll(person[150:300], 14, 1)
    assert pipeline(moved, (frame + 1) / 30).ages.tolist() == [0]


def tipped(person, degrees):
    """The picture turned about its middle, and the matrix that does it."""
    turn = cv2.getRotationMatrix2D((400, 400), degrees, 1)
    image = cv2.copyMakeBorder(person, 160, 160, 160, 160, cv2.BORDER_REPLICATE)
    return cv2.warpAffine(image, turn, (800, 800), borderMode=cv2.BORDER_REPLICATE), turn


def error_of(poses, upright, turn):
    """The median distance of the joints from the upright ones when turned, in heights of the person."""
    return (
        np.median(np.linalg.norm(poses.xy[0] - upright.xy[0] @ turn[:, :2].T - turn[:, 2], axis=1))
        / statures(upright)[0]
    )


def test_someone_who_tips_over_keeps_their_id_and_their_joints(person):
    pipeline = PosePipeline(filter_cutoff=0)
    upright = pipeline(tipped(person, 0)[0], 0).poses
    for frame in range(1, 26):
        image, turn = tipped(person, 4 * frame)
        result = pipeline(image, frame / 30)
        assert result.track_ids.tolist() == [1]
        assert error_of(result.poses, upright, turn) < 0.04


@pytest.mark.parametrize("degrees", [90, -90])
def test_someone_who_already_lies_is_read_turned(mppose, person, degrees):
    upright, (image, turn) = mppose(tipped(person, 0)[0]).poses, tipped(person, degrees)
    lying = Poses(np.dstack((upright.xy @ turn[:, :2].T + turn[:, 2], upright.joints[..., 2])), upright.scores)
    box = lying.boxes + (-25, -15, 25, 15)
    assert error_of(mppose.estimator.read(HostFrame(image), Regions(box, np.array([0.5]))), upright, turn) < 0.04


class Clusters(Puppets):
    """Its glance gives one region for everyone, as openpose does for neighbours."""

    def glance(self, frame):
        return Glance(np.ones((2, 2)), Regions(geometry.hull(body_boxes(self.poses))[None], np.ones(1), [(64, 64)]))

    def follow(self, expected, size):
        return Regions(body_boxes(expected), expected.scores, [(64, 64)] * len(expected))

    def read(self, frame, regions):
        return self.poses.select(regions.covers(body_boxes(self.poses)).any(0))


def test_someone_who_outruns_their_box_into_a_neighbours_cluster_is_found_in_the_same_frame():
    stage = Clusters()
    results = [stage.show(standing((100, 100, 200), (x, 100, 200)), n / 100) for n, x in enumerate((250, 250, 200))]
    assert [ids_from_left(result) for result in results] == [[1, 2]] * 3

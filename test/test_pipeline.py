import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

from hrpose_core import Glance, PosePipeline, Poses, Regions, SettingsError
from hrpose_core.estimators.mppose import MPPoseReader
from hrpose_core.imaging import geometry
from hrpose_core.imaging.device_frame import DeviceFrame
from hrpose_core.imaging.frame import HostFrame

from support import ROOT, WALKER, best_oks, inside, on_canvas, standing


@pytest.fixture(params=["mppose", "openpose"])
def pipeline(request):
    return request.getfixturevalue(request.param)


def walker(poses):
    (index,) = [i for i, box in enumerate(poses.boxes) if inside(box, WALKER)]
    return poses.joints[index]


def mean_oks(pipeline, labels, size=(1920, 1080), corner=(1100, 300)):
    results = [pipeline(on_canvas(photo.read(), size, corner)) for photo in labels.photos]
    return np.mean([best_oks(photo, r.poses.xy - corner) for photo, r in zip(labels.photos, results, strict=True)])


@pytest.mark.parametrize(
    ("settings", "least"),
    [({}, 0.75), ({"regions": "single"}, 0.75), ({"regions": "none"}, 0.5), ({"preset": "accurate"}, 0.75)],
)
def test_openpose_puts_joints_on_their_labels(intel_weights, portraits, settings, least):
    assert mean_oks(PosePipeline(weights=str(intel_weights), **settings), portraits) > least


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_mppose_puts_joints_on_their_labels(portraits, preset):
    assert mean_oks(PosePipeline(estimator="mppose", preset=preset), portraits) > 0.6


def test_the_walker_is_found_upright(pipeline, park):
    result = pipeline(park)
    nose, hip, ankle = walker(result.poses)[[0, 11, 15], 1]
    assert nose + 100 < hip < ankle - 100
    assert result.heatmap.max() > 0.3
    assert any(geometry.intersections(result.regions.boxes, WALKER[None]) > 0.4 * geometry.areas(WALKER))


def test_both_engines_and_both_kinds_of_frame_agree(pipeline, park):
    eager = PosePipeline(pipeline.settings.estimator, weights=pipeline.settings.weights, engine="torch")
    expected = walker(eager(park).poses)
    frame = DeviceFrame(HostFrame(park), "cpu")
    on_device = eager.estimator.read(frame, eager.estimator.glance(frame).regions)
    assert "torch" in eager.estimator.description
    assert "openvino" in pipeline.estimator.description
    for poses in (pipeline(park).poses, on_device):
        assert np.median(np.abs(poses.xy - expected[:, :2]), (1, 2)).min() < 4


def test_two_people_in_opposite_corners_of_4k_cost_little(pipeline, park):
    result = pipeline(on_canvas(park[480:, 1020:1420], (3840, 2160), (0, 0), (3440, 1646)))
    assert len(result.poses) == 2
    assert geometry.areas(result.regions.boxes).sum() < 0.1 * 3840 * 2160


@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920), (3840, 2160)])
def test_a_person_as_tall_as_the_frame_is_one_pose(pipeline, park, size):
    person = cv2.resize(park[515:935, 1100:1330], (size[1] * 230 // 420, size[1]))
    poses = pipeline(on_canvas(person, size, (10, 0))).poses
    assert len(poses) == 1
    assert geometry.extents(poses.boxes)[0, 1] > 0.65 * size[1]


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_a_blank_frame_is_not_read(pipeline, shade):
    result = pipeline(np.full((1080, 1920, 3), shade, np.uint8))
    assert (len(result.regions), result.poses.joints.shape) == (0, (0, 17, 3))


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 5), (3, 4000, 3), (4000, 3, 4), (481, 643, 3)])
def test_any_size_of_frame_is_answered(pipeline, shape):
    result = pipeline(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert result.size == shape[1::-1]
    assert np.isfinite(result.heatmap).all()


@pytest.mark.parametrize("spread", [3, 30, 1000])
def test_noise_holds_no_people(pipeline, spread):
    noise = np.random.default_rng(spread).normal(128, spread, (1080, 1920, 3)).clip(0, 255).astype(np.uint8)
    assert len(pipeline(noise).poses) == 0


def test_a_crowd_of_200_is_read_up_to_the_limit_and_the_rest_is_counted(mppose, park):
    crowd = np.tile(cv2.resize(park[515:935, 1100:1330], (118, 216), interpolation=cv2.INTER_AREA), (10, 20, 1))
    result = mppose(crowd)
    assert 90 <= len(result.poses) <= 100
    assert result.left_out >= 90


@pytest.mark.parametrize(("size", "smallest", "least"), [((1920, 1080), 50, 4), ((3840, 2160), 75, 3)])
def test_some_of_the_smallest_people_are_found_and_most_of_twice_their_size(mppose, portraits, size, smallest, least):
    def is_found(photo, height):
        scale = height / geometry.extents(photo.boxes)[0, 1]
        small = cv2.resize(photo.read(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return best_oks(photo, (mppose(on_canvas(small, size, (900, 500))).poses.xy - (900, 500)) / scale) > 0.5

    assert sum(is_found(photo, smallest) for photo in portraits.photos) >= least
    assert np.mean([is_found(photo, 2 * smallest) for photo in portraits.photos]) >= 0.75


def test_a_second_look_is_spent_on_likely_people_who_are_not_yet_tracked(mppose, park):
    counts = []

    class Counting(MPPoseReader):
        def __call__(self, crops):
            counts.append(len(crops))
            return super().__call__(crops)

    pipeline = PosePipeline(Counting(mppose.settings), second_look=True, box_threshold=0.08, filter_cutoff=0)
    twice = pipeline(park, stamp=0).poses
    boxes, *_, likely = counts  # wide boxes may be read turned in between
    counts.clear()
    once = pipeline(park, stamp=0.03).poses

    assert boxes > likely >= len(twice) >= 2
    assert counts == [len(twice)]
    assert 0 < np.median(np.abs(walker(twice) - walker(once))[:, :2]) < 5


def test_8k_passes(mppose, park):
    assert len(mppose(on_canvas(park[480:, 1020:1420], (7680, 4320), (5000, 3000))).poses) == 1


def test_live_settings_change_and_others_do_not(park):
    pipeline = PosePipeline("mppose", flip_test=False)
    pipeline.change(preset="accurate", min_score=1)
    assert (pipeline.settings.second_look, pipeline.settings.flip_test, len(pipeline(park).poses)) == (True, False, 0)
    for changes, cause in (({"engine": "torch"}, "fixed at start-up"), ({"min_score": 2}, "must be from")):
        with pytest.raises(SettingsError, match=cause):
            pipeline.change(**changes)
    pipeline.change(min_score=0.3, box_threshold=1)
    assert len(pipeline(park).regions) == 0


def test_legs_below_the_picture_are_not_seen(mppose, park):
    poses = mppose(park[:760]).poses
    joints = walker(poses)
    assert joints[5:7, 2].min() > 0
    assert joints[15:, 2].max() == 0
    assert poses.xy[..., 1].max() <= 759


class Scripted:
    device, description = "cpu", "scripted"

    def __init__(self, poses):
        self.poses = poses

    def glance(self, frame):
        return Glance(np.ones((2, 2)), Regions(geometry.whole(frame.size)[None], np.ones(1)))

    def read(self, frame, regions):
        return self.poses


def test_any_estimators_poses_are_made_safe_to_publish():
    poses = standing((50, 50, 100, 0.6), (150, 10, 80, 7.0), (250, 10, 80), (151, 10, 80, 0.8), (350, 10, 80, 0.01))
    poses.joints[2, 0, 0] = np.nan
    result = PosePipeline(Scripted(poses))(np.zeros((120, 400), np.uint8))
    assert result.poses.scores.tolist() == [1.0, 0.6]
    assert result.poses.joints[1, 15].tolist() == [59, 119, 0]
    assert result.track_ids.tolist() == [1, 2]


def test_the_reader_of_the_docs_runs_behind_the_scout(tinypose, park, tmp_path, monkeypatch):
    example = (ROOT / "docs/models.md").read_text().split("```python\n")[1].split("```")[0]
    (tmp_path / "tinypose.onnx").symlink_to(tinypose)
    cv2.imwrite(str(tmp_path / "street.jpg"), park)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert isinstance(names["result"].poses, Poses)
    assert np.count_nonzero(walker(names["result"].poses)[:, 2]) >= 14


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_gpu_is_an_error_and_not_a_slow_run():
    with pytest.raises(SettingsError, match="no CUDA device"):
        PosePipeline(estimator="mppose", device="cuda")
    assert "openvino cpu" in PosePipeline(estimator="mppose", device="auto").estimator.description


def test_inference_imports_neither_ros_nor_training_nor_usage_reporting(mppose):
    program = (
        "import sys, hrpose_core; hrpose_core.PosePipeline('mppose'); print(*(n for n, m in sys.modules.items() if m))"
    )
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "openvino" in modules
    assert not {"rclpy", "hrpose_ros", "hrpose_core.training", "openvino_telemetry", "torch"} & set(modules)


class Shy(Scripted):
    """Takes its one person's score from the settings."""

    def __init__(self, settings):
        super().__init__(standing((50, 10, 80, settings.box_threshold)))


def test_a_class_named_in_the_settings_is_built_and_given_them():
    pipeline = PosePipeline(f"{__name__}:Shy", box_threshold=0.75)
    for stamp in (None, 0, 0.03):  # it has only `glance` and `read`
        assert pipeline(np.zeros((120, 400), np.uint8), stamp).poses.scores.tolist() == [0.75]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.module:Class", "No module named 'absent'; it must be installed"),
        ("json:Absent", "no attribute 'Absent'"),
        ("json:loads", "no estimator's class"),
        ("json:JSONDecoder", "no estimator's class"),
        (f"{__name__}:Scripted", "missing a required argument: 'poses'"),
        ("mpose", "must be one of mppose, openpose, onnx, or package.module:Class"),
    ],
)
def test_a_class_that_cannot_serve_is_refused_with_the_cause(name, cause):
    with pytest.raises(SettingsError, match=cause):
        PosePipeline(name)

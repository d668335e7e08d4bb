"""3D on rendered scenes: a figure of capsules in front of a wall, seen through a lens of known geometry."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hrpose_core import Poses, Regions, Result
from hrpose_core.anatomy.skeleton import COCO, LIMBS
from hrpose_core.depth.bodies import Axes, body_poses, yaws
from hrpose_core.depth.lens import Lens
from hrpose_core.depth.lifter import Lifter
from hrpose_core.depth.pairing import DepthPairing
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.results import ESTIMATED, MEASURED, People
from hrpose_core.tracking.tracks import State
from hrpose_core.wire.clouds import track_table

from support import STANDING, bag_calibration, bag_image, bag_message, bag_transform

SIZE, FOCAL = (1280, 720), 700.0
WRIST = 9
LENSES = {
    "plumb_bob": [-0.3, 0.1, 0.002, -0.001, -0.01],
    "rational_polynomial": [0.5, -0.05, 0.001, 0.001, 0.02, 0.7, -0.1, 0.01],
    "equidistant": [0.03, -0.01, 0.002, 0.0],
}


def figure(x=1.2, z=2.5, turn=0.0):
    """1.7 m tall, facing the camera but for `turn`, with the left wrist held out and forward."""
    body = np.c_[1.7 * (STANDING - (0, 0.51)), np.zeros(17)]
    body[WRIST] = (0.6, -0.35, -0.25)
    return Rotation.from_euler("y", turn).apply(body) + (x, 0, z)


def project(points, focal=FOCAL, size=SIZE, model=None):
    k = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    through = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    return through(points.reshape(-1, 1, 3), np.zeros(3), np.zeros(3), k, np.array(LENSES.get(model, [0.0] * 5)))[0][
        :, 0
    ]


def render(joints, shrink=2, model=None, wall=6.0, holes=0.3, seed=0):
    size, rng = (SIZE[0] // shrink, SIZE[1] // shrink), np.random.default_rng(seed)
    depth = np.full(size[::-1], wall, np.float32)
    points = np.concatenate([np.linspace(*joints[limb], 40) for limb in LIMBS])
    points = points[np.argsort(-points[:, 2])]
    for (x, y), z in zip(project(points, FOCAL / shrink, size, model), points[:, 2], strict=True):
        cv2.circle(depth, (round(x), round(y)), round(0.028 * FOCAL / shrink / z), float(z), -1)
    depth += rng.normal(0, 0.004, depth.shape)
    depth[rng.random(depth.shape) < holes] = np.nan
    return depth


def result_of(*people, model=None, error=0.0):
    xy = np.reshape([project(joints, model=model) for joints in people], (-1, 17, 2))
    xy += np.random.default_rng(1).uniform(-error, error, xy.shape)
    poses, count = Poses(np.dstack((xy, np.full(xy.shape[:2], 0.9))), np.full(len(xy), 0.9)), len(xy)
    return Result(SIZE, poses, np.arange(count) + 1, np.zeros(count), Regions(), np.zeros((1, 1)), {})


def lifter_with(depth=None, info=None, index=0, encoding="32FC1", topics=("", ""), **settings):
    lifter = Lifter(DepthSettings(**settings), *topics)
    lifter.offer("camera_info", info or bag_calibration(SIZE, FOCAL))
    if depth is not None:
        lifter.offer("depth", bag_image(depth, index, encoding))
    return lifter


def header(index=0):
    return bag_image(np.zeros((1, 1)), index).header


def error_of(result, joints):
    return np.linalg.norm(result.poses_3d.xyz[0] - joints, axis=1).max()


@pytest.mark.parametrize("model", [None, *LENSES])
@pytest.mark.parametrize(("shrink", "wall", "pixels_off"), [(1, 6.0, 2), (2, 6.0, 2), (2, 3.0, 2), (4, 6.0, 0)])
def test_joints_are_within_3_cm_with_holes_and_a_wrist_before_a_wall(model, shrink, wall, pixels_off):
    joints, info = figure(), bag_calibration(SIZE, FOCAL, d=LENSES.get(model, ()), model=model or "")
    lifter = lifter_with(render(joints, shrink, model, wall), info)
    result = lifter(result_of(joints, model=model, error=pixels_off), header())
    assert error_of(result, joints) < 0.03
    assert (result.poses_3d.sources == MEASURED).all()


@pytest.mark.parametrize(
    ("topics", "depth_model"), [(("image_rect", "depth"), None), (("image_rect", "depth/image_raw"), "plumb_bob")]
)
def test_a_rectified_image_takes_p_and_leaves_the_distortion_to_raw_depth(topics, depth_model):
    joints, info = figure(), bag_calibration(SIZE, FOCAL, d=LENSES["plumb_bob"])
    info.p[[0, 5]] = 600
    result = result_of(joints)
    result.poses.joints[0, :, :2] = project(joints, focal=600)
    depth = render(joints, 1, depth_model) if depth_model else render(joints * (6 / 7, 6 / 7, 1), 1)
    assert error_of(lifter_with(depth, info, topics=topics)(result, header()), joints) < 0.03


def test_a_binned_window_of_the_sensor_is_the_same_camera():
    sensor = bag_calibration((4000, 3000), 2 * FOCAL, (1779.5, 1019.5), roi=(500, 300, 2560, 1440), binning=2)
    lens = Lens.from_info(sensor, SIZE, rectified=False)
    assert np.allclose((lens.focal, lens.centre), [(FOCAL, FOCAL), (639.5, 359.5)])


def test_depth_with_a_calibration_of_its_own_may_have_another_shape():
    joints = figure(x=0.3)
    lifter = lifter_with(render(joints)[:, 80:560].copy())
    assert np.isnan(lifter(result_of(joints), header()).poses_3d.xyz).all()
    assert "unlike the image's shape" in lifter.problem
    lifter.offer("depth_info", bag_calibration((480, 360), FOCAL / 2))
    assert error_of(lifter(result_of(joints), header()), joints) < 0.03


@pytest.mark.parametrize("model", LENSES)
def test_pixels_and_rays_make_a_round_trip(model):
    lens = Lens.from_info(bag_calibration(SIZE, FOCAL, d=LENSES[model], model=model), SIZE, rectified=False)
    pixels = np.random.default_rng(0).uniform((0, 0), SIZE, (200, 2))
    assert np.abs(lens.pixels(lens.rays(pixels)) - pixels).max() < 0.05


def test_millimetres_metres_and_compressed_depth_agree():
    joints, metres = figure(), render(figure())
    millimetres, inverse = np.nan_to_num(1000 * metres).astype(np.uint16), np.nan_to_num(10100 / metres - 1009)

    def compressed(encoding, pixels):
        data = struct.pack("<iff", 0, 10100, -1009) + cv2.imencode(".png", pixels.astype(np.uint16))[1].tobytes()
        return bag_message(
            "CompressedImage", 0, format=f"{encoding}; compressedDepth png", data=np.frombuffer(data, "u1")
        )

    swapped = replace(bag_image(millimetres.byteswap(), 0, "16UC1"), is_bigendian=1)
    for message in (
        bag_image(millimetres, 0, "16UC1"),
        swapped,
        compressed("16UC1", millimetres),
        compressed("32FC1", inverse),
        bag_message("CompressedImage", 0, format="16UC1; png compressed ", data=cv2.imencode(".png", millimetres)[1]),
        bag_message("CompressedImage", 0, format="32FC1; tiff compressed ", data=cv2.imencode(".tiff", metres)[1]),
    ):
        lifter = lifter_with()
        lifter.offer("depth", message)
        assert error_of(lifter(result_of(joints), header()), joints) < 0.03


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 0])
def test_depth_without_a_valid_value_gives_no_3d(value):
    space = lifter_with(np.full((360, 640), value, np.float32))(result_of(figure()), header()).poses_3d
    assert np.isnan(space.xyz).all()
    assert np.isnan(space.bodies).all()
    assert not space.sources.any()


@pytest.mark.parametrize(
    ("changes", "image_header", "cause"),
    [
        ({"index": 1}, header(), "within depth_tolerance"),
        ({}, replace(header(), frame_id="other"), "depth is in frame 'lens' and the image in 'other'"),
        ({"info": bag_calibration(SIZE, 0)}, header(), "uncalibrated"),
        ({"info": bag_calibration((640, 480), 500)}, header(), "camera_info is for 640 x 480"),
        ({"encoding": "rgba8"}, header(), "depth encoding 'rgba8'"),
    ],
)
def test_depth_that_does_not_fit_is_not_used_and_the_cause_is_named(changes, image_header, cause):
    lifter = lifter_with(render(figure()), **changes)
    result = lifter(result_of(figure()), image_header)
    assert cause in lifter.problem
    assert len(result.poses) == 1
    assert result.poses_3d is None or not result.poses_3d.sources.any()


def test_distance_from_size_is_off_by_default_and_marked():
    assert lifter_with()(result_of(figure()), header()).poses_3d is None
    space = lifter_with(estimate_distance=True)(result_of(figure(0, 4)), header()).poses_3d
    assert (space.sources == ESTIMATED).all()
    assert space.bodies[0, 2] == pytest.approx(4, rel=0.2)
    assert len(lifter_with(render(figure()), estimate_distance=True)(result_of(), header()).poses_3d.bodies) == 0


@pytest.mark.parametrize("turn", [0, 0.7, np.pi])
def test_a_body_stands_at_its_hips_with_x_out_of_the_chest(turn):
    joints = figure(0, turn=turn)
    (body,) = lifter_with(render(joints, 1))(result_of(joints), header()).poses_3d.bodies
    chest, _, head = Rotation.from_quat(body[3:]).as_matrix().T
    assert body[:3] == pytest.approx((0, 0, 2.5), abs=0.03)
    assert chest == pytest.approx(Rotation.from_euler("y", turn).apply((0, 0, -1)), abs=0.1)
    assert head == pytest.approx((0, -1, 0), abs=0.1)


def test_velocity_is_in_metres_a_second_and_whoever_waits_walks_on():
    lifter = lifter_with()
    for index in range(5):
        joints = figure(0.2 * index, 3 - 0.1 * index)
        lifter.offer("depth", bag_image(render(joints, seed=index), index, "32FC1"))
        result = replace(result_of(figure(0.6, 2.7)), ages=np.array([0.2])) if index == 4 else result_of(joints)
        space = lifter(result, header(index)).poses_3d
    assert np.median(space.velocities[0], 0) == pytest.approx((1, 0, -0.5), abs=0.05)
    assert space.bodies[0, :3] == pytest.approx((0.8, 0, 2.6), abs=0.03)


def walked_up_to(lifter, frames, **changes):
    for index in range(frames):
        joints = figure(0.2 * index, 3)
        lifter.offer("depth", bag_image(render(joints, seed=index), index, "32FC1"))
        result = lifter(replace(result_of(joints), **changes), header(index))
    return result


def test_people_who_are_not_tracked_have_no_velocity():
    space = walked_up_to(lifter_with(), 2, tracked=False).poses_3d
    assert np.isfinite(space.xyz).all()
    assert np.isnan(space.velocities).all()


def test_the_tracks_table_has_the_seen_and_the_hidden_by_id_and_the_hidden_walk_on():
    lifter = lifter_with()
    before = walked_up_to(lifter, 3)
    hidden = People(before.poses, before.track_ids, np.array([0.4]))
    joints = figure(-1, 4)
    lifter.offer("depth", bag_image(render(joints), 4, "32FC1"))
    table = track_table(lifter(replace(result_of(joints), track_ids=np.array([7]), hidden=hidden), header(4)))[:, 0]
    assert (table["track_id"].tolist(), table["state"].tolist()) == ([1, 7], [State.PREDICTED, State.SEEN])
    assert table[["x", "z", "vx", "age"]][0].tolist() == pytest.approx((0.8, 3, 1, 0.4), abs=0.06)
    assert table[["x", "z"]][1].tolist() == pytest.approx((-1, 4), abs=0.06)
    assert np.abs(table["yaw"]) == pytest.approx([np.pi] * 2, abs=0.15)  # both face the camera


def test_a_heading_to_the_cameras_left_is_positive():
    side_on = figure(0, turn=np.pi / 2)  # the left side is the nearer
    axes = Axes.of("", 0)
    assert yaws(body_poses(side_on[None], axes.up, np.zeros(3)), axes) == pytest.approx([np.pi / 2], abs=0.01)


@pytest.mark.parametrize("last_seen", ["right_ear", "right_shoulder", "left_hip"])
def test_a_close_up_faces_the_camera_with_its_head_up_wherever_the_unseen_joints_were_guessed(last_seen):
    joints = figure(0, 2.5)
    result, unseen = result_of(joints), COCO.joints.index(last_seen) + 1
    result.poses.joints[0, unseen:] = (700, 5, 0)
    (body,) = lifter_with(np.full((360, 640), 2.5, np.float32))(result, header()).poses_3d.bodies
    chest, _, head = Rotation.from_quat(body[3:]).as_matrix().T
    assert (chest[2], head[1]) == pytest.approx((-1, -1), abs=0.05)
    assert body[:3] == pytest.approx((0, 0, 2.5), abs=0.15)


@pytest.mark.parametrize("age", [0.067, -0.099])
@pytest.mark.parametrize(("wall", "tracked"), [(3.8, True), (6, True), (3.8, False)])
def test_stale_depth_puts_no_joint_of_a_walker_on_the_wall(age, wall, tracked):
    lifter, errors = lifter_with(), []
    for now in np.arange(8) / 30:
        depth = bag_image(render(figure(1.4 * (now - age), 3), wall=wall), 5 * (now - age), "32FC1")
        lifter.offer("depth", depth)
        result = lifter(replace(result_of(figure(1.4 * now, 3)), tracked=tracked), header(5 * now))
        errors.append(np.linalg.norm(result.poses_3d.xyz[0] - figure(1.4 * now, 3), axis=1))
        lifter._pairing = DepthPairing()  # so that the next image finds no better depth
    assert not (np.array(errors) > 0.5).any()
    assert (np.array(errors) < 0.05).mean() > (0.8 if tracked else 0.1)


def test_an_image_keeps_its_depth_however_long_its_poses_take():
    lifter, right = lifter_with(), render(figure())
    for index in range(150):
        lifter.offer("depth", bag_image(right if index == 30 else np.ones((9, 16), "f4"), index, "32FC1"))
        if index == 60:  # the image itself is a second late
            lifter.expect(header(30))
    assert error_of(lifter(result_of(figure()), header(30)), figure()) < 0.03


@pytest.mark.parametrize(("baseline", "distance"), [(0.015, 2.5), (-0.06, 1.8), (0.12, 4.0)])
def test_depth_that_is_not_aligned_gives_3d_with_its_calibration_and_transform(baseline, distance):
    joints, turn, shift = figure(0.3, distance), Rotation.from_euler("xy", (0.05, 0.02)), (baseline, 0.01, 0.05)
    depth = bag_image(render(turn.inv().apply(joints - shift), 1, wall=distance + 1.5), 0, "32FC1", frame="infrared")
    lifter = lifter_with()
    for role, message, cause in (
        ("depth", depth, "no camera_info of its own"),
        ("depth_info", bag_calibration(SIZE, FOCAL), "tf has no link between 'infrared' and 'lens'"),
        ("tf_static", bag_transform(0, "lens", "infrared", shift, turn), ""),
    ):
        lifter.offer(role, message)
        result = lifter(result_of(joints), header())
        assert cause in lifter.problem
    assert error_of(result, joints) < 0.03


def test_each_person_without_3d_has_a_cause():
    depth = render(figure(), wall=np.nan)
    lifter = lifter_with(depth)
    lifter(result_of(figure(), figure(-1)), header())
    assert (lifter.problem, lifter.unplaced) == ("", {2: "the depth image has no valid value on them"})

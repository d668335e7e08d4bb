"""People in a robot's frames: tf, the floor, filtered motion, and the files that `hrpose run` writes of them."""

import csv
import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from hrpose_core import DepthError, Poses, Regions, Result
from hrpose_core.depth import rigid
from hrpose_core.depth.lifter import Lifter
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.depth.transforms import TransformBuffer
from hrpose_core.results import ESTIMATED, ON_FLOOR
from hrpose_core.wire.clouds import read_keypoints, read_tracks, track_table
from hrpose_ros.cli import main

import world
from support import STANDING, bag_calibration, bag_header, bag_transform, read_bag, write_bag


def buffer_of(*messages, static=()):
    buffer = TransformBuffer()
    for message in messages:
        buffer.add(message, is_static=False)
    for message in static:
        buffer.add(message, is_static=True)
    return buffer


def test_quaternions_and_matrices_agree_with_scipy():
    turns = Rotation.concatenate([Rotation.random(200, 0), Rotation.from_rotvec(np.pi * np.eye(3))])
    assert rigid.rotation_matrices(turns.as_quat()) == pytest.approx(turns.as_matrix())
    assert (Rotation.from_quat(rigid.quaternions(turns.as_matrix())) * turns.inv()).magnitude().max() < 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_a_lookup_goes_up_and_down_the_tree_and_interpolates(seed):
    turns, shifts = Rotation.random(4, seed), np.random.default_rng(seed).normal(size=(4, 3))
    moving = [bag_transform(index, "/odom", "base", shifts[index], turns[index]) for index in (1, 0)]
    fixed = [bag_transform(0, *link, shifts[n], turns[n]) for n, link in ((2, ("base", "lens")), (3, ("odom", "dock")))]
    point = np.array((1.0, 2, 3))
    in_odom = Slerp((0, 1), turns[:2])(0.25).apply(turns[2].apply(point) + shifts[2]) + (0.75, 0.25) @ shifts[:2]
    found = rigid.apply(buffer_of(*moving, static=fixed).lookup("dock", "/lens", 100.05), point)
    assert found == pytest.approx(turns[3].inv().apply(in_odom - shifts[3]))


def test_late_odometry_is_continued_a_little_and_a_missing_link_is_named():
    moving = [bag_transform(index, "odom", "base", (index, 0, 0)) for index in range(3)]
    buffer = buffer_of(
        *moving, static=[bag_transform(0, "mount", "lens"), bag_transform(0, "base", "bad", (np.nan,) * 3)]
    )
    assert buffer.lookup("odom", "base", 100.5)[0, 3] == pytest.approx(2.5)
    for source, stamp, cause in (
        ("base", 101, "newest odom -> base is over"),
        ("base", 99, "oldest odom -> base"),
        ("lens", 100, "no link between 'odom' and 'lens' .odom has no parent; lens is under mount"),
        ("bad", 100, "no link"),
    ):
        with pytest.raises(DepthError, match=cause):
            buffer.lookup("odom", source, stamp)
    buffer.add(bag_transform(-200, "odom", "base", (7, 0, 0)), is_static=False)  # a bag starts again
    assert buffer.lookup("odom", "base", 60)[0, 3] == 7


def body(x, y, height=1.7, above=0.0):
    """In odom, facing back along x."""
    return np.c_[np.full(17, x), y - height * STANDING[:, 0], above + height * (0.99 - STANDING[:, 1])]


def lifted(bodies, noise=0.0, **settings):
    """The lifter, and a result for each of the bodies, at 30 Hz."""
    lifter, rng = (
        Lifter(DepthSettings(**{"target_frame": "odom", "floor_frame": "odom"} | settings)),
        np.random.default_rng(0),
    )
    lifter.offer("camera_info", bag_calibration(world.SIZE, world.FOCAL))
    for topic, messages in world.tf_topics(len(bodies) / 30).items():
        for message in messages:
            lifter.offer(topic[1:], message)
    results = []
    for frame, joints in enumerate(bodies):
        xy = world.project(joints, frame / 30)[0] + rng.normal(0, noise, (17, 2))
        poses = Poses(np.c_[xy, np.full(17, 0.9)][None], np.ones(1)).within(world.SIZE)
        result = Result(world.SIZE, poses, np.ones(1, int), np.zeros(1), Regions(), np.zeros((1, 1)), {})
        results.append(lifter(result, bag_header(frame / 6)))
    return lifter, results


@pytest.mark.parametrize("distance", [5, 8])
def test_from_the_floor_alone_someone_at_rest_is_placed_and_has_no_speed(distance):
    rows = np.concatenate([track_table(result)[:, 0] for result in lifted([body(distance, 0.5)] * 60, noise=1)[1]])
    assert (rows["depth_source"] == ON_FLOOR).all()
    assert np.hypot(rows["x"] - distance, rows["y"] - 0.5).max() < 0.04 * distance
    assert np.median(np.linalg.norm(rows[["vx", "vy", "vz"]][30:].tolist(), axis=1)) < 0.1
    assert np.abs(rows["yaw"]).min() > 2.8


def test_a_walkers_velocity_is_in_the_target_frame_and_a_jump_of_the_map_is_no_speed():
    bodies = [body(5 + frame / 30, -0.5 + (frame > 40)) for frame in range(60)]
    rows = np.concatenate([track_table(result)[:, 0] for result in lifted(bodies, noise=0.3)[1]])
    assert np.abs(np.subtract(rows[["vx", "vy"]][20:].tolist(), (1, 0))).max() < 0.6
    assert rows[["x", "y", "vx", "vy"]][-1].tolist() == pytest.approx((6.97, 0.5, 1, 0), abs=0.12)


@pytest.mark.parametrize(
    ("joints", "cause"),
    [
        (body(4, 0, above=0.5), "impossible height"),
        (body(5, 0, 0.5), "impossible height"),
        (body(1.5, 0), "feet are not seen"),
    ],
)
def test_the_floor_gives_no_guess_where_it_cannot_and_size_does_only_if_asked(joints, cause):
    lifter, (result,) = lifted([joints])
    assert not result.poses_3d.sources.any()
    assert cause in lifter.unplaced[1]
    assert lifted([joints], estimate_distance=True)[1][0].poses_3d.sources.max() == ESTIMATED


def test_without_a_transform_2d_goes_on_and_the_link_is_named():
    lifter, (result,) = lifted([body(4, 0)], target_frame="map")
    assert (len(result.poses), result.poses_3d, result.target_frame) == (1, None, "map")
    assert (
        lifter.problem == "tf has no link between 'map' and 'lens' (map is not in tf; lens is under odom -> base_link)"
    )


@pytest.mark.parametrize(
    ("distance", "flags"), [(4.5, ()), (8, ()), (4.5, ("--floor-frame", "odom")), (8, ("--floor-frame", "odom"))]
)
def test_a_camera_that_drives_and_turns_sees_someone_at_rest_in_odom(park, mppose, tmp_path, distance, flags):
    photo = park[480:960, 1080:1360].copy()
    cutout = world.Cutout(photo, mppose(photo).poses.joints[0], (distance, 0.6))
    bag, out = write_bag(tmp_path / "bag", world.drive(cutout, 30)), tmp_path / "out.mcap"
    flags = (*flags, "--depth-topic", "none") if flags else ()
    assert main(["run", str(bag), "--out", str(out), "--target-frame", "odom", *flags]) == 0

    messages = read_bag(out, "/hrpose/tracks")
    rows = np.concatenate(list(map(read_tracks, messages)))
    errors = np.linalg.norm(rows[["x", "y", "z"]].tolist() - cutout.hips, axis=1)
    speeds = np.linalg.norm(rows[["vx", "vy", "vz"]][15:].tolist(), axis=1)
    assert (len(rows), set(rows["track_id"]), {message.header.frame_id for message in messages}) == (30, {1}, {"odom"})
    if flags:
        assert errors[5:].max() < 0.1 * (distance - 1.2)
    else:  # at 8 m, the reader's own error of up to 6 px is 5 cm
        assert errors[5:].mean() < 0.045
        assert errors[5:].max() < max(0.05, 0.008 * distance)
    assert speeds.mean() < 0.1


def test_json_csv_and_mcap_tell_one_story(person, mppose, tmp_path):
    cutout = world.Cutout(person, mppose(person).poses.joints[0], (4, 0))
    command = ["run", str(write_bag(tmp_path / "bag", world.drive(cutout, 3))), "--target-frame", "odom", "--out"]
    for name in ("out.json", "out.CSV", "out.mcap", "out.mcap"):
        assert main([*command, str(tmp_path / name)]) == 0
    records, rows = json.loads((tmp_path / "out.json").read_text()), list(csv.DictReader((tmp_path / "out.CSV").open()))
    points = np.concatenate(list(map(read_keypoints, read_bag(tmp_path / "out.mcap", "/hrpose/keypoints"))))

    assert list(rows[0]) == ["frame", "stamp", "joint", *points.dtype.names]
    assert [rows[18][key] for key in ("frame", "stamp", "joint", "track_id")] == ["1", "100.066666667", "left_eye", "1"]
    in_json = np.array([record["keypoints_3d"][2::3] for record in records], float)
    for heights in (in_json.ravel(), [float(row["z"]) for row in rows]):
        assert heights == pytest.approx(points["z"].ravel(), abs=1e-3, nan_ok=True)
    assert (records[2]["frame_id"], records[2]["stamp"]) == ("odom", pytest.approx(100.1333, abs=1e-3))
    links = {
        (t.header.frame_id, t.child_frame_id) for m in read_bag(tmp_path / "out.mcap", "/tf") for t in m.transforms
    }
    assert links == {("odom", "base_link"), ("odom", "body_1")}
    assert len(read_bag(tmp_path / "out.mcap", "/tf_static")) == 1
    skeleton = next(m for m in read_bag(tmp_path / "out.mcap", "/hrpose/markers")[0].markers if m.ns == "skeletons")
    assert (skeleton.header.frame_id, skeleton.points[0].x) == ("odom", pytest.approx(4, abs=0.1))
    recording = shutil.copy(tmp_path / "bag/bag.mcap", tmp_path / "precious.mcap")
    assert main([*command, str(recording)]) == 1
    assert len(read_bag(recording, "/cam/image_raw")) == 3

"""The node in a robot's world: tf, vision_msgs, REP-155, compressed video, and a bag's replay."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from hrpose_core.wire.cdr import serialise
from hrpose_core.wire.topics import FFMPEG_TYPE, FOXGLOVE_TYPE, TF_TYPE, nanoseconds_of
from hrpose_ros.cli import main
from hrpose_ros.interfaces import is_installed, message_class
from hrpose_ros.messages import read_keypoints, read_tracks

import world
from ros_support import stamped
from support import bag_calibration, bag_image, bag_transform, read_bag, video_packets, write_bag

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
needs_interfaces = pytest.mark.skipif(
    not all(map(is_installed, (TF_TYPE, "vision_msgs", "hri_msgs", FFMPEG_TYPE, FOXGLOVE_TYPE))),
    reason="the optional message packages are missing; `make test` compiles them where no ROS is sourced",
)


def body_topics(bench):
    names = (name for name, _ in bench.node.get_topic_names_and_types())
    return [name for name in names if name.startswith("/humans/bodies/") and bench.node.count_publishers(name)]


@needs_interfaces
def test_every_output_is_in_the_target_frame_and_bodies_leave_no_publishers(bench, person):
    infos = bench.node.create_publisher(CameraInfo, "camera_info", LATCHED)
    infos.publish(serialise(bag_calibration((480, 480), 500)))  # once, before the node starts
    bench.start("node", target_frame="odom", ros4hri="true", track_patience=0)
    kinds = {
        "hrpose/tracks": "sensor_msgs/msg/PointCloud2",
        "/humans/bodies/tracked": "hri_msgs/msg/IdsList",
        "/tf": TF_TYPE,
    }
    kinds |= {
        "hrpose/detections": "vision_msgs/msg/Detection2DArray",
        "hrpose/detections_3d": "vision_msgs/msg/Detection3DArray",
    }
    tracks, tracked, frames, flat, solid = (bench.listen(message_class(kind), name) for name, kind in kinds.items())
    health, camera, depths, numbers = bench.health(), bench.camera(), bench.camera(topic="depth"), itertools.count()

    def send(pixels=person, step=1):
        index = step * next(numbers)
        depths.publish(serialise(bag_image(np.full((120, 120), 2000, np.uint16), index, "16UC1")))
        camera.publish(serialise(bag_image(pixels, index)))

    bench.wait(lambda: tracks and "no link between 'odom' and 'lens'" in health.get("message", ""), send, 0.1)
    assert (tracks[-1].header.frame_id, np.isnan(read_tracks(tracks[-1])["x"]).tolist()) == ("odom", [True])
    assert "no link" in health["why_no_3d"]
    fixed = bench.node.create_publisher(message_class(TF_TYPE), "/tf_static", LATCHED)
    fixed.publish(serialise(bag_transform(0, "odom", "lens", (10, 0, 1), world.OPTICAL)))
    bench.wait(lambda: frames and flat and solid and solid[-1].detections and tracked, send, 0.1)

    (row,), (box,), (cuboid,), (body,) = (
        read_tracks(tracks[-1]),
        flat[-1].detections,
        solid[-1].detections,
        tracked[-1].ids,
    )
    assert (flat[-1].header.frame_id, solid[-1].header.frame_id) == ("lens", "odom")
    assert (box.id, cuboid.id, box.results[0].hypothesis.class_id) == (str(row["track_id"]),) * 2 + ("person",)
    assert (box.bbox.center.position.x, box.bbox.size_y) == pytest.approx(
        ((row["x0"] + row["x1"]) / 2, row["y1"] - row["y0"]), abs=5
    )
    assert (cuboid.results[0].pose.pose.position.x, cuboid.bbox.size.z) == pytest.approx((12, 1.6), abs=0.15)
    assert 0 < cuboid.results[0].pose.covariance[0] < 0.01
    (frame,) = frames[-1].transforms
    assert (frame.header.frame_id, frame.child_frame_id, body[0].isalpha()) == ("odom", f"body_{body}", True)
    assert frame.transform.translation.x == pytest.approx(12, abs=0.02)

    kinds = {
        "roi": "hri_msgs/msg/NormalizedRegionOfInterest2D",
        "skeleton2d": "hri_msgs/msg/Skeleton2D",
        "cropped": "sensor_msgs/msg/Image",
    }
    rois, skeletons, crops = (
        bench.listen(message_class(kind), f"/humans/bodies/{body}/{name}") for name, kind in kinds.items()
    )
    keypoints = bench.listen(PointCloud2, "hrpose/keypoints")
    bench.wait(lambda: rois and skeletons and crops and keypoints, send, 0.1)
    assert (480 * rois[-1].xmin, crops[-1].height) == pytest.approx((row["x0"], row["y1"] - row["y0"]), abs=5)
    u = read_keypoints(keypoints[-1])["u"][0]
    expected = [u[0], u[5:7].mean(), *u[[6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 1, 2, 3, 4]]]
    assert [480 * point.x - 0.5 for point in skeletons[-1].skeleton] == pytest.approx(expected, abs=1)

    bench.wait(lambda: len({each for ids in tracked for each in ids.ids}) > 30, lambda: send(step=50), 0.03)
    bench.wait(
        lambda: body_topics(bench) == ["/humans/bodies/tracked"] and not tracked[-1].ids, lambda: send(0 * person, 50)
    )


@pytest.mark.parametrize(
    ("setting", "package"), [({"ros4hri": "true"}, "hri-msgs"), ({"target_frame": "odom"}, "tf2-msgs")]
)
def test_asking_for_what_needs_an_absent_package_is_one_line(bench, monkeypatch, tmp_path, setting, package):
    hide_interfaces(monkeypatch, tmp_path)
    assert bench.start("node", **setting).wait(120) == 1
    (line,) = bench.log.splitlines()
    assert f"apt install ros-$ROS_DISTRO-{package}" in line


def hide_interfaces(monkeypatch, folder):
    """For processes that start from now on."""
    names = ("tf2_msgs", "vision_msgs", "hri_msgs", "foxglove_msgs", "ffmpeg_image_transport_msgs")
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({names}))")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")


@needs_interfaces
def test_without_the_optional_packages_the_node_runs_and_names_what_is_asked_for(bench, monkeypatch, tmp_path, person):
    hide_interfaces(monkeypatch, tmp_path)
    bench.listen(message_class("vision_msgs/msg/Detection2DArray"), "hrpose/detections")
    video = bench.node.create_publisher(message_class(FOXGLOVE_TYPE), "image/foxglove", 5)
    bench.start("node")
    heard, health = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health()
    bench.wait(
        lambda: all(
            f"needs the ROS package {name}" in health.get("message", "") for name in ("vision_msgs", "foxglove_msgs")
        )
    )
    bench.node.destroy_publisher(video)
    bench.start("replay", source=write_bag(tmp_path / "bag", {"/video": video_packets([person] * 3)}))
    bench.wait(lambda: heard and heard[-1].height == 1)


@needs_interfaces
def test_h264_and_h265_are_decoded_live(bench, person):
    bench.start("node")
    heard = bench.listen(PointCloud2, "hrpose/keypoints")
    for transport, kind, codec in (("ffmpeg", FFMPEG_TYPE, "libx265"), ("foxglove", FOXGLOVE_TYPE, "libx264")):
        images = [np.roll(person, 20 * index, 1) for index in range(4)]
        camera, packets = (
            bench.camera(message_class(kind), f"image/{transport}"),
            video_packets(images, transport, codec),
        )
        heard.clear()
        sent = itertools.cycle(map(serialise, packets))
        bench.wait(
            lambda: len({m.header.stamp.nanosec for m in heard}) == 4, lambda c=camera, s=sent: c.publish(next(s)), 0.1
        )
        middles = {m.header.stamp.nanosec: np.median(read_keypoints(m)["u"]) for m in heard}
        assert np.diff([middles[stamp] for stamp in sorted(middles)]) == pytest.approx([20] * 3, abs=10)
        bench.node.destroy_publisher(camera)


@needs_interfaces
def test_run_bench_and_the_replayed_node_agree_on_a_rectified_bag(bench, person, mppose, tmp_path):
    topics = world.drive(world.Cutout(person, mppose(person).poses.joints[0], (4, 1.2)), 3, rate=2)
    topics["/cam/image_rect"] = topics.pop("/cam/image_raw")
    topics["/cam/depth"] = topics.pop("/cam/aligned_depth/image_raw")
    (info,) = topics["/cam/camera_info"]
    topics["/cam/camera_info"] = [replace(info, d=np.array([-0.4, 0.1, 0, 0, 0]), k=1.1 * info.k)]
    bag, flags = str(write_bag(tmp_path / "bag", topics)), ["--target-frame", "odom", "--no-tracking"]
    heard = bench.listen(PointCloud2, "hrpose/keypoints")
    bench.start("node", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static", target_frame="odom", tracking="false")
    bench.start("replay", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static", source=bag)
    assert main(["run", bag, "--out", str(tmp_path / "run.json"), *flags]) == 0
    assert main(["bench", bag, "--out", str(tmp_path), "--write-bag", str(tmp_path / "results"), *flags]) == 0

    def xyz(message):
        return np.array(read_keypoints(message)[["x", "y", "z"]].tolist()).ravel()

    benched = {nanoseconds_of(m.header): xyz(m) for m in read_bag(tmp_path / "results", "/hrpose/keypoints")}
    records = json.loads((tmp_path / "run.json").read_text())
    assert np.allclose(
        np.array([r["keypoints_3d"] for r in records], float), list(benched.values()), atol=1e-3, equal_nan=True
    )
    assert records[1]["position"][:2] == pytest.approx((4, 1.2), abs=0.05)
    bench.wait(
        lambda: (
            len(heard) >= 3
            and all(
                np.allclose(xyz(m), benched[nanoseconds_of(m.header)], atol=5e-3, equal_nan=True) for m in heard[-3:]
            )
        )
    )


def test_each_camera_has_its_own_turn_and_zones_and_they_change_at_run_time(bench, person):
    own = {"side.rotate": 90, "front.ignore": '["0,0 1,0 1,1 0,1"]'}
    bench.start("node", cameras="[front, side]", **own)
    heard = {name: bench.listen(PointCloud2, f"hrpose/{name}/keypoints") for name in ("front", "side")}
    front, side = (bench.camera(Image, f"{name}/image") for name in heard)
    (joints,) = read_keypoints(bench.answer(side, stamped(np.rot90(person).copy(), 1), heard["side"]))
    assert joints["u"][0] + 250 < joints["u"][16]
    assert bench.answer(front, stamped(person, 1), heard["front"]).height == 0
    for value, accepted in ((["nonsense"], False), ([""], True)):
        change = [Parameter("front.ignore", value=value).to_parameter_msg()]
        assert bench.call(SetParameters, "set_parameters", parameters=change).results[0].successful == accepted
    assert bench.answer(front, stamped(person, 9), heard["front"]).height == 1

import itertools

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseArray
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, RegionOfInterest
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.networks.mppose import MPPose
from hrpose_core.weights.storage import save_weights
from hrpose_ros.messages import read_keypoints

from ros_support import stamped
from support import ROOT, bag_calibration, bag_image, best_oks, damage, on_canvas, write_bag, write_video


@pytest.mark.parametrize(("estimator", "least"), [("openpose", 0.75), ("mppose", 0.6), ("onnx", 0.75)])
def test_one_yaml_line_picks_the_estimator_and_joints_come_back_on_their_labels(
    bench, portraits, intel_weights, tinypose, tmp_path, monkeypatch, estimator, least
):
    monkeypatch.setenv("HRPOSE_MODELS", str(intel_weights.parent))
    line = f"weights: {tinypose}" if estimator == "onnx" else f"estimator: {estimator}"
    (tmp_path / "mine.yaml").write_text(f"/**:\n  ros__parameters:\n    {line}\n")
    bench.start("node", "--params-file", ROOT / "config/cpu.yaml", "--params-file", tmp_path / "mine.yaml")
    heard, health, camera = bench.listen(PoseArray, "hrpose/poses"), bench.health(), bench.camera()

    fits = []
    for second, photo in enumerate(portraits.photos):
        poses = bench.answer(camera, stamped(on_canvas(photo.read(), (1920, 1080), (900, 400)), second), heard).poses
        xy = np.reshape([(pose.position.x, pose.position.y) for pose in poses], (-1, 17, 2))
        fits.append(best_oks(photo, xy - (900, 400)))

    assert np.mean(fits) > least
    bench.wait(lambda: health)
    assert health["estimator"] == estimator


def test_all_topics_tell_one_story_and_an_empty_frame_clears_them(bench, park, mppose):
    bench.start("node", debug_size=480, tracking="false")
    kinds = {"keypoints": PointCloud2, "poses": PoseArray, "roi": RegionOfInterest, "regions": PointCloud2}
    kinds |= {"markers": MarkerArray, "debug/overlay": Image, "debug/heatmap": Image}
    heard, camera = {topic: bench.listen(kind, f"hrpose/{topic}") for topic, kind in kinds.items()}, bench.camera()
    image, expected = stamped(park, 1), mppose(park)

    bench.wait(lambda: all(heard.values()), lambda: camera.publish(image))

    keypoints, poses, roi, regions, markers, overlay, heatmap = (messages[-1] for messages in heard.values())
    assert all(message.header == image.header for message in (keypoints, poses, regions, overlay, *markers.markers))
    points = read_keypoints(keypoints)
    joints = np.dstack((points["u"], points["v"], points["score"]))
    assert len(joints) >= 1
    assert np.allclose(joints, expected.poses.joints, atol=0.5)
    assert np.allclose(
        joints.reshape(-1, 3), [(p.position.x, p.position.y, p.position.z) for p in poses.poses], atol=1e-3
    )
    assert np.isnan(points["z"]).all()
    assert (roi.x_offset, roi.y_offset, roi.width, roi.height) == expected.regions.roi
    assert np.allclose(read_keypoints(regions)["x1"][:, 0], expected.regions.boxes[:, 2], atol=0.5)
    assert [m.id for m in markers.markers if m.ns == "skeletons"] == points["track_id"][:, 0].tolist()
    assert (overlay.width, overlay.height, heatmap.width) == (480, 270, 480)

    assert bench.answer(camera, stamped(0 * park, 2), heard["keypoints"]).height == 0
    bench.wait(lambda: not heard["poses"][-1].poses and heard["roi"][-1] == RegionOfInterest())
    bench.wait(lambda: [marker.action for marker in heard["markers"][-1].markers] == [Marker.DELETEALL])


def test_silence_and_bad_frames_are_reported_and_the_next_frame_is_served(bench, park):
    bench.start("node")
    heard, health = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health()
    bench.wait(lambda: f"no images: nothing publishes {bench.namespace}/image (reliable)" in health.get("message", ""))
    camera = bench.camera()
    bench.answer(camera, stamped(park, 1), heard)

    camera.publish(Image(encoding="32FC1", width=2, height=2, step=8, data=bytes(16)))
    bench.wait(lambda: health["frames_bad"] == "1")

    assert "bad frame: encoding '32FC1'" in health["message"]
    camera.publish(serialize_message(stamped(park, 2))[:-1000])
    bench.wait(lambda: health["frames_bad"] == "2")
    assert "not a whole sensor_msgs/msg/Image" in health["message"]
    assert bench.answer(camera, stamped(park, 2), heard).height >= 1
    assert "openvino cpu" in health["engine"]


def test_the_subscription_follows_the_camera_as_it_changes(bench, park):
    bench.start("node")
    heard, health = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health()
    jpeg = CompressedImage(header=Header(frame_id="jpeg"), format="jpeg", data=cv2.imencode(".jpg", park)[1].tobytes())
    bench.wait(lambda: health)
    for kind, topic, qos, image, reliability in (
        (Image, "image", qos_profile_sensor_data, stamped(park, 1), "best_effort"),
        (CompressedImage, "image/compressed", 5, jpeg, "reliable"),
    ):
        camera = bench.camera(kind, topic, qos)
        assert bench.answer(camera, image, heard).height >= 1
        expected = (f"{bench.namespace}/{topic}", reliability)
        bench.wait(lambda expected=expected: (health["topic"], health["reliability"]) == expected)
        bench.node.destroy_publisher(camera)


def test_a_forced_reliability_that_cannot_match_is_explained(bench):
    bench.node.create_publisher(Image, "image", qos_profile_sensor_data)
    bench.start("node", reliability="reliable")
    health = bench.health()
    bench.wait(lambda: "is best effort" in health.get("message", ""))
    assert health["reliability"] == "reliable"


def test_a_camera_faster_than_the_node_loses_old_frames_and_never_the_newest(bench, park):
    bench.start("node", engine="torch", preset="accurate")
    heard, health, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health(), bench.camera()
    image = stamped(park[400:, 800:1400], 0)
    bench.answer(camera, image, heard)

    for second in range(1, 101):
        image.header.stamp.sec = second
        camera.publish(image)
        bench.executor.spin_once(timeout_sec=0.003)
    bench.wait(lambda: heard[-1].header.stamp.sec == 100 and health.get("frames_dropped", "0") != "0")

    seconds = [message.header.stamp.sec for message in heard if message.header.stamp.sec]
    assert seconds == sorted(set(seconds))
    assert len(seconds) < 50


def test_parameters_are_described_and_show_what_the_preset_chose(bench):
    bench.start("node", preset="accurate", min_score=1)
    bench.wait(lambda: "listening" in bench.log)
    names = ["min_score", "flip_test"]
    score, flip = bench.call(GetParameters, "get_parameters", names=names).values
    assert (score.double_value, flip.bool_value) == (1.0, True)
    score, _ = bench.call(DescribeParameters, "describe_parameters", names=names).descriptors
    assert (score.type, score.read_only) == (ParameterType.PARAMETER_DOUBLE, False)
    assert score.floating_point_range[0].to_value == 1
    assert "dropped" in score.description


@pytest.mark.parametrize(
    ("module", "parameters", "cause"),
    [
        ("node", {"min_score": 2.0}, "min_score must be from 0.0 to 1.0"),
        ("node", {"glance_size": "big"}, "glance_size must be of type int"),
        ("node", {"estimater": "mppose"}, "the nearest is 'estimator'"),
        ("node", {"cameras": "[front, front]"}, "cameras must be different names"),
        ("node", {"cameras": "[front]", "rear.rotate": 90}, "'rear', which is not among the cameras"),
        ("node", {"estimator": "openpose"}, "hrpose download openpose"),
        ("node", {"weights": "mpii.safetensors", "engine": "torch"}, "the mpii skeleton"),
        ("replay", {"source": "absent.mp4"}, "does not exist"),
    ],
)
def test_a_mistake_stops_start_up_with_one_line(bench, tmp_path, monkeypatch, module, parameters, cause):
    monkeypatch.chdir(tmp_path)
    save_weights(
        tmp_path / "mpii.safetensors", MPPose(MPPoseArchitecture(channels=8, height=64, width=64, skeleton="mpii"))
    )
    assert bench.start(module, **parameters).wait(120) == 1
    (line,) = bench.log.splitlines()
    assert cause in line


def test_in_a_replayed_video_an_id_stays_with_its_person_when_their_ranks_swap(bench, person, tmp_path):
    clear, blurred = person, cv2.GaussianBlur(person, (0, 0), 2.5)
    frames = [np.hstack((clear, blurred))] * 8 + [np.hstack((blurred, clear))] * 8
    heard = bench.listen(PointCloud2, "hrpose/keypoints")
    bench.start("node")
    bench.start("replay", source=write_video(tmp_path / "two.mp4", frames, rate=10))

    def pairs():
        noses = [read_keypoints(message)[:, 0] for message in heard if message.height == 2]
        return {(tuple(each["track_id"][each["u"].argsort()]), each["u"].argmin()) for each in noses}

    bench.wait(lambda: len({rank_of_the_left for _, rank_of_the_left in pairs()}) == 2)
    assert heard[0].header.frame_id == "camera"
    assert len({ids_from_left for ids_from_left, _ in pairs()}) == 1


def test_a_users_class_is_the_nodes_estimator(bench, person, tmp_path, monkeypatch):
    example = (ROOT / "docs/models.md").read_text().split("```python\n")[2].split("```")[0]
    (tmp_path / "my_robot.py").write_text(example)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    bench.start("node", estimator="my_robot:LowerHalf")
    heard, health, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health(), bench.camera()
    points = read_keypoints(bench.answer(camera, stamped(np.vstack((person, person)), 1), heard))
    assert (len(points), points["v"].min() > 480) == (1, True)
    bench.wait(lambda: health.get("estimator") == "my_robot:LowerHalf")


def test_a_replay_plays_on_past_damage(bench, person, tmp_path):
    video = write_video(tmp_path / "in.mp4", [np.roll(person, shift, 1) for shift in range(59)] + [0 * person])
    heard = bench.listen(Image, "image")
    bench.start("replay", source=damage(video))
    bench.wait(lambda: any(np.frombuffer(image.data, np.uint8).mean() < 20 for image in heard))
    assert "the video is damaged here" in bench.log


def test_a_replayed_bag_brings_its_stamps_calibration_and_clock(bench, park, tmp_path):
    topics = {
        "/cam/image_raw": [bag_image(park, index) for index in range(3)],
        "/cam/camera_info": [bag_calibration((1768, 994), 900, centre=(0, 0))],
    }
    markers, infos = bench.listen(MarkerArray, "hrpose/markers"), bench.listen(CameraInfo, "camera_info")
    ticks = bench.listen(Clock, "/clock")
    bench.start("node", use_sim_time="true")
    bench.start("replay", source=write_bag(tmp_path / "bag", topics), use_sim_time="true")

    # With the principal point in the image's corner, everything lies to its right.
    bench.wait(lambda: ticks and infos and markers and min(p.x for p in markers[-1].markers[-1].points) > 0)

    stamps = lambda: [message.markers[0].header.stamp.nanosec for message in markers]  # noqa: E731
    bench.wait(lambda: any(before > after for before, after in itertools.pairwise(stamps())))  # it has looped
    header = markers[-1].markers[0].header
    assert (header.frame_id, header.stamp.sec, ticks[-1].clock.sec) == ("lens", 100, 100)

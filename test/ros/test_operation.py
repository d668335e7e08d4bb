"""Lifecycle, changes at run time, several cameras, depth, and faults."""

import itertools
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from hrpose_ros.bench.live import search
from hrpose_ros.bench.measures import Run
from hrpose_ros.dds import SEGMENT_BYTES, SHARED_MEMORY
from hrpose_ros.messages import read_keypoints, read_tracks

from ros_support import stamped
from support import CLIP, bag_calibration, bag_image, write_bag

LENS = CameraInfo(width=480, height=480, k=[500.0, 0.0, 239.5, 0.0, 500.0, 239.5, 0.0, 0.0, 1.0])


def transition(bench, name):
    return bench.call(ChangeState, "change_state", transition=Transition(label=name)).success


def test_a_manager_can_switch_it_off_and_on_100_times_under_load(bench, person):
    bench.start("node", autostart="false")
    heard, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.node.create_publisher(Image, "image", 1)
    assert bench.call(GetState, "get_state").current_state.label == "unconfigured"
    assert transition(bench, "configure")
    assert transition(bench, "activate")
    bench.answer(camera, stamped(person, 0), heard)
    for second in range(1, 101):
        camera.publish(stamped(person, second))
        assert transition(bench, "deactivate")
        assert transition(bench, "activate")
    for name in ("deactivate", "cleanup"):
        assert transition(bench, name)
    bench.wait(lambda: not camera.get_subscription_count())
    for name in ("configure", "activate"):
        assert transition(bench, name)
    assert bench.answer(camera, stamped(person, 101), heard).height == 1


def test_an_inactive_node_answers_no_frame(bench, person):
    bench.start("node")
    heard, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.camera()
    bench.answer(camera, stamped(person, 1), heard)
    assert transition(bench, "deactivate")
    until = time.monotonic() + 1
    bench.wait(lambda: time.monotonic() > until, lambda: camera.publish(stamped(person, 2)), every=0.2)
    assert transition(bench, "activate")
    bench.answer(camera, stamped(person, 3), heard)
    assert {message.header.stamp.sec for message in heard} == {1, 3}


def test_max_rate_thins_the_frames_without_a_warning_and_old_results_give_one(bench, person):
    bench.start("node", max_rate=2)
    health, camera, image = bench.health(), bench.camera(), stamped(person, 0)

    def send(age):
        image.header.stamp = (bench.node.get_clock().now() - Duration(seconds=age)).to_msg()
        camera.publish(image)

    bench.wait(
        lambda: int(health.get("frames_processed", 0)) >= 7 and health["message"] == "running", lambda: send(0), 0.05
    )
    assert float(health["output_hz"]) <= 3.1
    assert int(health["frames_skipped"]) > int(health["frames_processed"])
    bench.wait(lambda: health["message"].startswith("late: results are"), lambda: send(0.4), 0.05)


def test_someone_hidden_is_in_tracks_and_not_in_keypoints(bench, person):
    bench.start("node")
    tracks, keypoints = (bench.listen(PointCloud2, f"hrpose/{topic}") for topic in ("tracks", "keypoints"))
    camera, frames, scene = bench.camera(), itertools.count(), np.zeros((960, 2400, 3), np.uint8)

    def send(corner):
        scene[:480, :480] = corner
        image = stamped(scene, 1)
        image.header.stamp.nanosec = next(frames) * 10**6
        camera.publish(image)

    bench.wait(lambda: tracks and keypoints, lambda: send(person))
    assert read_tracks(tracks[-1])[["track_id", "state"]].tolist() == [(1, 1)]
    covered = person.copy()
    covered[20:470, 110:360] = person[20:470, :50].repeat(5, 1)
    bench.wait(
        lambda: read_tracks(tracks[-1])["state"].tolist() == [2] and not keypoints[-1].height, lambda: send(covered)
    )
    assert read_tracks(tracks[-1])["age"][0] > 0


def test_an_impossible_transition_is_refused_and_the_node_serves_on(bench, person):
    bench.start("node")
    heard, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.camera()
    for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE, 200):
        assert not bench.call(ChangeState, "change_state", transition=Transition(id=number)).success
    assert bench.answer(camera, stamped(person, 0), heard).height == 1


def test_thresholds_and_the_preset_change_at_run_time_once_they_prove_valid(bench, person):
    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return bench.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    bench.start("node")
    heard, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.camera()
    assert bench.answer(camera, stamped(person, 1), heard).height == 1
    assert "must be one of" in change("preset", "quick").reason
    assert not any(
        change(*mistake).successful for mistake in (("min_score", 2), ("min_score", "x"), ("engine", "torch"))
    )
    assert bench.answer(camera, stamped(person, 2), heard).height == 1

    assert change("min_score", 1).successful
    assert change("preset", "Accurate").successful
    assert bench.answer(camera, stamped(person, 3), heard).height == 0
    score, flip, preset = bench.call(GetParameters, "get_parameters", names=["min_score", "flip_test", "preset"]).values
    assert (score.double_value, flip.bool_value, preset.string_value) == (1.0, True, "accurate")


def test_a_busy_camera_does_not_starve_another_and_each_has_its_own_tracks(bench, person):
    bench.start("node", engine="torch", cameras="[front, rear]")
    heard = {name: bench.listen(PointCloud2, f"hrpose/{name}/keypoints") for name in ("front", "rear")}
    cameras, health = {name: bench.camera(topic=f"{name}/image") for name in heard}, bench.health("/rear")
    for name, camera in cameras.items():
        bench.answer(camera, stamped(person, 0), heard[name])
    seconds = iter(range(1, 10**6))

    def flood():
        for name in ("front", "front", "front", "rear"):
            cameras[name].publish(stamped(person, next(seconds)))

    before = {name: len(messages) for name, messages in heard.items()}
    bench.wait(lambda: len(heard["front"]) - before["front"] >= 10 and health, flood, every=0.02)
    assert len(heard["rear"]) - before["rear"] >= 7
    assert [read_keypoints(messages[0])["track_id"][0, 0] for messages in heard.values()] == [1, 1]
    assert health["topic"].endswith("/rear/image")


def test_depth_gives_metres_and_2d_never_waits_for_it(bench, person):
    bench.start("node")
    keypoints, people = bench.listen(PointCloud2, "hrpose/keypoints"), bench.listen(PoseArray, "hrpose/people")
    health, camera, infos = bench.health(), bench.camera(), bench.camera(CameraInfo, "camera_info")
    depths = bench.node.create_publisher(Image, "depth", qos_profile_sensor_data)
    image = stamped(person, 1)
    assert np.isnan(read_keypoints(bench.answer(camera, image, keypoints))["z"]).all()
    wall = np.full((120, 120), 2000, "<u2").tobytes()
    depth = Image(header=stamped(person, 1).header, width=120, height=120, step=240, encoding="16UC1", data=wall)

    def send():
        for publisher, message in ((infos, LENS), (depths, depth), (camera, image)):
            publisher.publish(message)

    bench.wait(lambda: people and people[-1].poses and read_keypoints(keypoints[-1])["depth_source"].any(), send)
    hips = read_keypoints(keypoints[-1])[0, 11:13]
    assert (hips["z"].tolist(), hips["depth_source"].tolist()) == ([2, 2], [1, 1])
    assert people[-1].poses[0].position.x == pytest.approx((hips["u"].mean() - 239.5) / 250, abs=0.01)

    depth.header.frame_id = "elsewhere"
    bench.wait(lambda: "depth is in frame 'elsewhere'" in health.get("message", "") and not people[-1].poses, send)
    assert read_keypoints(keypoints[-1])["score"].any()


def test_a_crowd_that_takes_turns_carries_ages_and_shows_in_diagnostics(bench, person):
    bench.start("node", reads_per_frame=1)
    heard, health, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health(), bench.camera()
    seconds, three = iter(range(10**6)), np.hstack([person] * 3)
    bench.wait(
        lambda: "wait long for their turn" in health.get("message", ""),
        lambda: camera.publish(stamped(three, next(seconds))),
    )
    ages = read_keypoints(heard[-1])["age"][:, 0]
    assert (len(ages), (ages == 0).sum()) == (3, 1)


def test_a_failure_in_inference_is_an_error_in_diagnostics_and_the_next_frame_is_served(bench, person):
    program = (
        "import hrpose_core.imaging.geometry as geometry, hrpose_ros.node as node; scaled = geometry.scaled\n"
        "geometry.scaled = lambda size, *rest: (33, 33) if size == (7, 7) else scaled(size, *rest)\n"
        "node.main()"  # a size that the scout cannot take, so the real engine raises
    )
    arguments = ["--ros-args", "-r", f"__ns:={bench.namespace}", "-p", "estimator:=mppose"]
    bench.processes.append(subprocess.Popen([sys.executable, "-c", program, *arguments], stderr=subprocess.DEVNULL))
    (bench.folder / "log").touch()
    heard, health, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.health(), bench.camera()
    bench.wait(
        lambda: health.get("level") == DiagnosticStatus.ERROR, lambda: camera.publish(stamped(person[:7, :7], 1))
    )
    assert "failure" in health["message"]
    assert bench.answer(camera, stamped(person, 2), heard).height == 1


def test_a_frozen_viewer_does_not_hold_up_poses(bench, park):
    bench.start("node")
    heard, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.camera()
    program = (
        "import rclpy, os, signal; from sensor_msgs.msg import Image\n"
        "rclpy.init(); node = rclpy.create_node('viewer')\n"
        f"node.create_subscription(Image, '{bench.namespace}/hrpose/debug/overlay', "
        "lambda _: os.kill(os.getpid(), signal.SIGSTOP), 1); rclpy.spin(node)"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as viewer:
        try:
            state = Path(f"/proc/{viewer.pid}/stat")
            bench.wait(lambda: state.read_text().split()[2] == "T", lambda: camera.publish(stamped(park, 0)))
            assert all(bench.answer(camera, stamped(park, second), heard).height for second in range(1, 101))
        finally:
            viewer.kill()


def test_a_subscription_that_joins_in_the_middle_of_a_frame_gets_the_next(ros):
    command = [sys.executable, Path(__file__).with_name("late_joiner.py"), "/late/image", "joiner"]
    assert subprocess.run(command, timeout=120).returncode == 0


def test_the_memory_of_a_killed_node_is_freed_by_the_next(bench):
    def segments():
        return {path for path in SHARED_MEMORY.glob("fast*") if path.stat().st_size >= SEGMENT_BYTES}

    killed = bench.start("replay", source=CLIP)
    bench.wait(lambda: "waiting for" in bench.log)
    held = {Path(line.split()[-1]) for line in Path(f"/proc/{killed.pid}/maps").read_text().splitlines()} & segments()
    killed.kill()
    time.sleep(0.3)
    bench.start("replay", source=CLIP)
    bench.wait(lambda: bench.log.count("waiting for") == 2)
    assert held - segments()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_node_cleanly_and_qos_can_be_overridden(bench, park, number):
    override = f"qos_overrides.{bench.namespace}/hrpose/roi.publisher.reliability"
    node = bench.start("node", **{override: "best_effort"})
    heard, camera = bench.listen(PointCloud2, "hrpose/keypoints"), bench.camera()
    bench.answer(camera, stamped(park, 1), heard)
    bench.wait(lambda: bench.node.get_publishers_info_by_topic("hrpose/roi"))
    (roi,) = bench.node.get_publishers_info_by_topic("hrpose/roi")
    assert roi.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    camera.publish(stamped(park, 2))
    node.send_signal(number)
    assert node.wait(30) == 0


@pytest.mark.parametrize(("work", "output"), [("stop.wait(60); print('tidied')", b"tidied\n"), ("time.sleep(60)", b"")])
def test_a_signal_ends_the_process_even_in_work_that_cannot_be_interrupted(ros, work, output):
    program = (
        "import os, signal, sys, time; from hrpose_ros.process import run_process\n"
        f"def serve(stop): os.kill(os.getpid(), signal.SIGTERM); {work}; return {0 if output else 1}\n"
        "sys.exit(run_process('busy', serve))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == output


def test_a_params_file_for_another_node_is_refused(bench, tmp_path):
    (tmp_path / "mine.yaml").write_text("hrpose:\n  ros__parameters:\n    preset: fast\n")
    assert bench.start("node", "--params-file", tmp_path / "mine.yaml").wait(120) == 1
    (line,) = bench.log.splitlines()
    assert f"no section for {bench.namespace}/hrpose" in line


def test_the_live_benchmark_goes_through_the_real_node_with_a_bags_depth(person, tmp_path):
    topics = {
        "/cam/image": [bag_image(person, n) for n in range(4)],
        "/cam/camera_info": [bag_calibration((480, 480), 500)],
        "/depth/image": [bag_image(np.full((120, 120), 2000, np.uint16), n, "16UC1") for n in range(4)],
    }
    command = ["bench", write_bag(tmp_path / "bag", topics), "--config", "mppose", "--rate", "8", "--seconds", "2"]
    subprocess.run([sys.executable, "-m", "hrpose_ros.cli", *command, "--out", tmp_path], check=True)
    (run,) = json.loads((tmp_path / "bench.json").read_text())["runs"]
    assert (run["mode"], run["people"]) == ("live", 1)
    assert len(run["latencies_ms"]) == run["frames"] - run["dropped"] > 0
    assert run["stage_ms"]["read"] > 0


@pytest.mark.parametrize("capacity", [3, 47, 300])
def test_the_search_closes_in_on_the_highest_rate(capacity):
    def run(rate):
        dropped = round(1000 * max(1 - capacity / rate, 0))
        return Run("", "live", "", {}, 1000, dropped, rate, min(rate, capacity), 0, 0, 0, {}, [])

    runs = [run(30), *search(run, run(30))]
    assert 0.85 * capacity < max(each.input_hz for each in runs if each.drop_share < 0.05) < 1.06 * capacity
    assert len(runs) < 10

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from hrpose_core import SettingsError
from hrpose_ros.launch_plan import ARGUMENTS, passed_over, plan, with_large_frames

ROOT = Path(__file__).resolve().parents[1]  # not from `support`, which needs the environment
CONFIG = ROOT / "config"


def planned(**given):
    return plan({name: argument.default for name, argument in ARGUMENTS.items()} | given, CONFIG)


def test_by_default_only_the_node_starts_with_the_cpu_profile():
    (node,) = planned()
    assert (node.executable, node.files, node.values) == ("pose_node", [CONFIG / "cpu.yaml"], {})


@pytest.mark.parametrize("image", ["/zed/left/image_raw", "/zed/left/image_raw/compressed"])
def test_camera_info_is_beside_the_image(image):
    assert planned(image=image)[0].remappings == [("image", image), ("camera_info", "/zed/left/camera_info")]


def test_a_replay_and_rviz_share_the_nodes_namespace_topics_and_clock():
    node, replay, rviz = planned(source="a.mp4", rviz="true", namespace="robot", use_sim_time="True", fixed_frame="eye")
    assert {process.namespace for process in (node, replay, rviz)} == {"robot"}
    assert all(process.values["use_sim_time"] is True for process in (node, replay, rviz))
    assert replay.remappings == node.remappings
    assert replay.values["frame_id"] == rviz.arguments[-1] == "eye"


def test_depth_is_remapped_for_the_node_and_the_replay():
    for process in planned(depth="/zed/depth/image", source="bag"):
        assert {("depth", "/zed/depth/image"), ("depth_info", "/zed/depth/camera_info")} <= set(process.remappings)


@pytest.mark.parametrize(
    ("environment", "room", "applied_to"),
    [
        ({}, 9, ["pose_node", "replay_node"]),
        ({}, 1, ["replay_node"]),
        ({}, 0, []),
        ({"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, 9, []),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, 9, []),
        ({"ROS_LOCALHOST_ONLY": "1"}, 9, []),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, 9, []),
    ],
)
def test_the_profile_for_large_frames_is_applied_unless_it_would_do_harm(environment, room, applied_to):
    processes, note = with_large_frames(planned(source="a.mp4"), CONFIG, environment, room)
    assert [process.executable for process in processes if process.environment] == applied_to
    assert ("not applied, because" in note) == (not applied_to)


def test_the_user_is_told_what_the_camera_needs_under_humbles_name_for_it():
    (node,), note = with_large_frames(planned(), CONFIG, {"ROS_DISTRO": "humble"}, 9)
    assert node.environment == {"FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "large_frames.xml")}
    assert note == f"start the camera with FASTRTPS_DEFAULT_PROFILES_FILE={CONFIG / 'large_frames.xml'}"


def test_a_params_file_lies_over_the_profile_and_must_exist(tmp_path):
    with pytest.raises(SettingsError, match="does not exist"):
        planned(params_file=str(tmp_path / "mine.yaml"))
    (tmp_path / "mine.yaml").touch()
    assert planned(params_file=str(tmp_path / "mine.yaml"), profile="jetson")[0].files == [
        CONFIG / "jetson.yaml",
        tmp_path / "mine.yaml",
    ]


def test_the_launch_file_needs_only_the_standard_library_and_ros():
    tree = ast.parse((ROOT / "launch/pose.launch.py").read_text())
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    not_ros = sorted(name for name in modules if not name.startswith(("launch", "ament_index_python")))
    assert "hrpose_ros.launch_plan" in not_ros
    program = f"""import {", ".join(not_ros)}
from hrpose_ros.launch_plan import *
given = {{name: argument.default for name, argument in ARGUMENTS.items()}} | {{"preset": "fast", "source": "a.mp4"}}
print(len(with_large_frames(plan(given, Path()), Path(), {{}}, 9)[0]), passed_over(given))"""
    assert subprocess.check_output([sys.executable, "-S", "-E", "-c", program], cwd=ROOT, text=True) == "2 []\n"


def test_settings_on_the_launch_line_reach_the_node_and_a_wrong_one_is_refused():
    given = {"estimator": "onnx", "preset": "fast", "weights": "2024", "device": "auto"}
    assert planned(**given, source="a.mp4")[0].values == given
    robots = planned(rotate="270", target_frame="odom", ros4hri="True")[0].values
    assert robots == {"rotate": 270, "target_frame": "odom", "ros4hri": True}
    with pytest.raises(SettingsError, match="preset must be one of"):
        planned(preset="quick")


def test_an_including_files_arguments_pass_and_a_setting_among_them_is_pointed_out():
    theirs = {"robot_name": "rover", "device": "/dev/video0", "min_score": "0.2"}
    assert planned(**theirs) == planned()
    assert passed_over(theirs) == ["min_score:=0.2 does not reach hrpose, which takes min_score from params_file"]

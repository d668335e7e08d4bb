"""Which processes pose.launch.py starts. Plain data, so that it can be tested where launch is not installed.

`ros2 launch` runs under the system's Python, so this and all that it imports need only the standard library.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from hrpose_core.depth.settings import DepthSettings
from hrpose_core.errors import SettingsError
from hrpose_core.settings import Settings
from hrpose_core.wire.topics import camera_info_beside
from hrpose_ros.dds import profile_environment, why_not_our_profile
from hrpose_ros.settings import NodeSettings

_BOOLEAN = ("true", "false", "True", "False")
SETTING_ARGUMENTS = ("estimator", "preset", "weights", "detector", "device", "rotate", "target_frame", "ros4hri")
_GROUPS = (Settings, DepthSettings, NodeSettings)


class Argument(NamedTuple):
    default: str
    description: str
    choices: tuple[str, ...] | None = None


ARGUMENTS = {
    "image": Argument("image", "The camera's image topic."),
    "compressed": Argument("false", "Take <image>/compressed even if raw images are offered.", _BOOLEAN),
    "camera_info": Argument("", "The camera's calibration topic. Empty: camera_info beside the image topic."),
    "depth": Argument("depth", "The depth image's topic, for 3D."),
    "profile": Argument("cpu", "The settings to start from.", ("cpu", "gpu", "jetson")),
    "params_file": Argument("", "A ROS parameter file, laid over the profile."),
    **{
        item.name: Argument(
            "", f"{item.meaning.partition(' Empty:')[0]} Empty: as params_file and the profile have it."
        )
        for group in _GROUPS
        for item in group.describe()
        if item.name in SETTING_ARGUMENTS
    },
    "namespace": Argument("", "For all nodes and their relative topics."),
    "rviz": Argument("false", "Start rviz with the markers and debug images.", _BOOLEAN),
    "fixed_frame": Argument("camera", "rviz's fixed frame, and the frame of a replayed video."),
    "source": Argument("", "A video or a bag to replay in a loop, in place of a camera."),
    "source_topic": Argument("", "The image topic to replay, in a bag with several cameras."),
    "use_sim_time": Argument("false", "Follow /clock, which the replay then publishes.", _BOOLEAN),
}


@dataclass(frozen=True)
class Process:
    package: str
    executable: str
    namespace: str
    files: list[Path] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    """Laid over the parameter files."""
    remappings: list[tuple[str, str]] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


def plan(given: Mapping[str, str], config: Path) -> list[Process]:
    """`given` has a value for each of ARGUMENTS; `config` is the installed config folder."""
    namespace = given["namespace"]
    # A switch left at false is not passed on, so that it cannot undo a line of params_file.
    clock, compressed = (
        {name: True} if given[name].lower() == "true" else {} for name in ("use_sim_time", "compressed")
    )
    topics = [("image", given["image"]), ("camera_info", given["camera_info"] or camera_info_beside(given["image"]))]
    if given["depth"] != "depth":
        topics.append(("depth", given["depth"]))
    files = [config / f"{given['profile']}.yaml"]
    if given["params_file"]:
        files.append(Path(given["params_file"]).expanduser())
        if not files[-1].is_file():  # launch would only warn, and go on without it
            raise SettingsError(f"params_file {files[-1]} does not exist")
    processes = [Process("hrpose_ros", "pose_node", namespace, files, clock | compressed | _settings(given), topics)]
    if given["source"]:
        depth_info = camera_info_beside(given["depth"])
        if depth_info == topics[1][1]:  # the bag's two calibrations must not share a topic
            depth_info = "depth_info"
        topics.append(("depth_info", depth_info))
        values = {"source": given["source"], "topic": given["source_topic"], "frame_id": given["fixed_frame"]}
        processes.append(Process("hrpose_ros", "replay_node", namespace, [], clock | values, topics))
    if given["rviz"].lower() == "true":
        arguments = ["-d", str(config / "pose.rviz"), "-f", given["fixed_frame"]]
        processes.append(Process("rviz2", "rviz2", namespace, values=clock, arguments=arguments))
    return processes


def _settings(given: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {name: given[name] for name in SETTING_ARGUMENTS if given[name]}
    if values.get("device", "").startswith("/dev/"):  # a camera driver's argument, in a file that includes ours
        del values["device"]
    if "ros4hri" in values:  # a launch argument is text
        values["ros4hri"] = {"true": True, "false": False}.get(values["ros4hri"].lower(), values["ros4hri"])
    return {item.name: item.check(values[item.name]) for g in _GROUPS for item in g.describe() if item.name in values}


def passed_over(given: Mapping[str, str]) -> list[str]:
    """A note for each setting that is no launch argument. None is refused: it may be meant for an including file."""
    names = [name for group in _GROUPS for name in group.names()]
    return [
        f"{name}:={given[name]} does not reach hrpose, which takes {name} from params_file"
        for name in names
        if name in given and name not in ARGUMENTS
    ]


def with_large_frames(
    processes: list[Process], config: Path, environment: Mapping[str, str], room: int
) -> tuple[list[Process], str]:
    """The processes under the profile for large frames, and what to tell the user. /dev/shm has `room` for so many."""
    profile = config / "large_frames.xml"
    if reason := why_not_our_profile(environment) or (None if room else "/dev/shm is too small"):
        return processes, f"{profile.name} is not applied, because {reason}"
    variables = profile_environment(profile, environment)
    replayed = any(process.executable == "replay_node" for process in processes)
    # The sender of the frames needs it most; where that is the camera, a small /dev/shm is left to it.
    ours = room if replayed else room - 1
    lucky = sorted(processes, key=lambda process: process.executable != "replay_node")[:ours]
    processes = [replace(process, environment=variables) if process in lucky else process for process in processes]
    ((name, path),) = variables.items()
    return processes, f"{profile.name} is applied" if replayed else f"start the camera with {name}={path}"

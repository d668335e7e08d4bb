"""The settings of the nodes themselves. Needs no ROS, so the command line can read a node's YAML."""

from __future__ import annotations

import re
from dataclasses import dataclass

from hrpose_core.configuration.schema import Checked, setting
from hrpose_core.errors import SettingsError

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
"""Parameters that rclpy reads for itself."""


@dataclass(frozen=True)
class NodeSettings(Checked):
    cameras: tuple[str, ...] = setting(
        (), "Names of several cameras, each the prefix of its topics. Empty: one camera."
    )
    autostart: bool = setting(True, "Configure and activate at start-up; otherwise wait for a lifecycle manager.")
    compressed: bool = setting(False, "Take `image/compressed` even when the camera also offers raw images.")
    reliability: str = setting(
        "auto", "Of the subscription; auto follows the camera's.", choices=("auto", "reliable", "best_effort")
    )
    max_rate: float = setting(
        0.0, "Most frames a second that are worked on, for each camera; 0 is all.", (0.0, 1000.0), live=True
    )
    ros4hri: bool = setting(False, "Also publish REP-155's body topics and tf frames. It needs hri_msgs.")
    debug_size: int = setting(960, "Longest side of the debug images, in pixels.", (64, 4096))
    marker_distance: float = setting(
        2.0, "Metres from the camera to the plane that markers are drawn on.", (0.1, 100.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.cameras:
            if not re.fullmatch(r"[A-Za-z]\w*(/[A-Za-z]\w*)*", name, re.ASCII) or self.cameras.count(name) > 1:
                raise SettingsError(f"cameras must be different names of letters, digits and _, unlike {name!r}")


@dataclass(frozen=True)
class ReplaySettings(Checked):
    source: str = setting("", "A video or a bag.")
    topic: str = setting("", "The image topic to play, in a bag with several cameras.")
    depth_topic: str = setting("", "The depth topic, in a bag with several; `none` for no depth.")
    camera_info_topic: str = setting("", "The calibration's topic, in a bag where it is not beside the image topic.")
    loop: bool = setting(True, "Start again at the end; otherwise exit.")
    speed: float = setting(1.0, "Relative to real time.", (0.01, 100.0))
    frame_id: str = setting("camera", "For a video's images; a bag's keep their own.")

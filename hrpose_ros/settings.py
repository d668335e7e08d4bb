"""The settings of the nodes themselves. Needs no ROS, so the command line can read a node's YAML."""

from __future__ import annotations

from dataclasses import dataclass

from hrpose_core.schema import Checked, setting


@dataclass(frozen=True)
class NodeSettings(Checked):
    compressed: bool = setting(False, "Take `image/compressed` even when the camera also offers raw images.")
    reliability: str = setting(
        "auto", "Of the subscription; auto follows the camera's.", choices=("auto", "reliable", "best_effort")
    )
    debug_size: int = setting(960, "Longest side of the debug images, in pixels.", (64, 4096))
    marker_distance: float = setting(
        2.0, "Metres from the camera to the plane that markers are drawn on.", (0.1, 100.0)
    )


@dataclass(frozen=True)
class ReplaySettings(Checked):
    source: str = setting("", "A video or a ROS 2 bag.")
    topic: str = setting("", "The image topic to play, in a bag with several cameras.")
    loop: bool = setting(True, "Start again at the end; otherwise exit.")
    speed: float = setting(1.0, "Relative to real time.", (0.01, 100.0))
    frame_id: str = setting("camera", "For a video's images; a bag's keep their own.")

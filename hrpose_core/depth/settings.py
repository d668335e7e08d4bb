"""The settings of 3D."""

from __future__ import annotations

from dataclasses import dataclass

from hrpose_core.configuration.schema import Checked, setting


@dataclass(frozen=True)
class DepthSettings(Checked):
    target_frame: str = setting("", "The tf frame of every 3D output. Empty: the image's own.")
    floor_frame: str = setting(
        "", "A tf frame whose z = 0 is the floor, to place people without depth by their feet. Empty: off."
    )
    rectified: str = setting(
        "auto",
        "Whether the image is free of distortion; auto is true if its topic's name has `rect` in it.",
        choices=("auto", "true", "false"),
    )
    depth_tolerance: float = setting(
        0.1, "Seconds by which a depth image's stamp may differ from its image's.", (0.0, 5.0), live=True
    )
    estimate_distance: bool = setting(
        False, "Without depth or a floor, guess a person's distance from their size in the picture.", live=True
    )
    person_height: float = setting(1.7, "The height in metres that such a guess assumes.", (0.5, 2.5), live=True)

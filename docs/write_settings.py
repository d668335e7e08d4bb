"""Rewrites docs/settings.md from the settings' declarations."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from hrpose_core.configuration.schema import Checked, shown
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.settings import PRESETS, Settings
from hrpose_core.training.recipe import Recipe, Running
from hrpose_ros.launch_plan import ARGUMENTS
from hrpose_ros.settings import NodeSettings, ReplaySettings

INTRODUCTION = """# Settings

A setting has one name everywhere: `glance_size` in YAML and in `PosePipeline(...)`, `--glance-size` on the command
line. `ros2 param get` shows the values in use. Those marked live can change while the node runs, with `ros2 param set`
or `PosePipeline.change`; the rest are fixed at start-up.

Left out, `estimator` follows from the suffix of `weights`, or is `openpose` when a setting is given that
`mppose` does not use and `openpose` does. A meaning that starts with estimators' names is theirs alone: the others
refuse any value but the default. With `regions: single` the glance is 360 px high and with `regions: none` 368 px, in
any preset.

`python docs/write_settings.py` writes this page.
"""


def section(title: str, header: list[str], rows: list[list[object]]) -> str:
    lines = [header, ["---"] * len(header), *([shown(cell).replace("<", "\\<") for cell in row] for row in rows)]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def group(title: str, settings: type[Checked], by_preset: list[str]) -> str:
    rows = [
        [
            f"`{item.name}`" + " (live)" * item.live,
            "by preset" if item.name in by_preset else item.default,
            item.allowed,
            item.meaning,
        ]
        for item in settings.describe()
    ]
    return section(title, ["name", "default", "allowed", "meaning"], rows)


def main() -> None:
    presets = {
        f"{estimator} {preset}": asdict(Settings.create({"estimator": estimator, "preset": preset}))
        for estimator in PRESETS
        for preset in PRESETS[estimator]
    }
    varying = Settings.preset_names()
    sections = [
        group("Pipeline", Settings, varying),
        section(
            "Presets",
            ["estimator and preset", *(f"`{name}`" for name in varying)],
            [[title, *(values[name] for name in varying)] for title, values in presets.items()],
        ),
        group("Pose node: 3D", DepthSettings, []),
        group("Pose node", NodeSettings, []),
        group("Replay node", ReplaySettings, []),
        section(
            "Launch arguments",
            ["name", "default", "meaning"],
            [[f"`{name}`", argument.default, argument.description] for name, argument in ARGUMENTS.items()],
        ),
        group("Training: recipe", Recipe, []),
        group("Training: MPPose's architecture", MPPoseArchitecture, []),
        group("Training: running", Running, []),
    ]
    Path(__file__).with_name("settings.md").write_text(INTRODUCTION + "".join(sections))


if __name__ == "__main__":
    main()

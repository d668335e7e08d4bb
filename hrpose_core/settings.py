"""Every setting of the pipeline, and the presets that fill in those a user leaves out.

The launch file reads this, so it imports only the standard library.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hrpose_core.configuration.polygons import read_polygons
from hrpose_core.configuration.schema import Checked, setting
from hrpose_core.errors import SettingsError
from hrpose_core.weights.published import ARCHIVES

if TYPE_CHECKING:
    from hrpose_core.arrays import Size

SHORTEST_IN_GLANCE = 25
"""The height, in glance pixels, from which the networks notice a person."""

_SCOUT_PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"glance_size": 352, "smallest_person": 100, "box_threshold": 0.33},
    "balanced": {},
    "accurate": {
        "glance_size": 704,
        "smallest_person": 50,
        "box_threshold": 0.2,
        "flip_test": True,
        "second_look": True,
        "reads_per_frame": 12,
    },
}
_OPENPOSE_PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"glance_size": 256, "smallest_person": 200, "person_size": 176, "pixel_budget": 150_000},
    "balanced": {"glance_size": 360, "smallest_person": 130},
    "accurate": {
        "glance_size": 384,
        "smallest_person": 90,
        "person_size": 208,
        "pixel_budget": 350_000,
        "reads_per_frame": 12,
    },
}
_MPPOSE_PRESETS = _SCOUT_PRESETS | {"balanced": {"second_look": True, "box_threshold": 0.25}}
_ONNX_PRESETS: dict[str, dict[str, Any]] = {
    "fast": _SCOUT_PRESETS["fast"] | {"person_size": 160, "pixel_budget": 200_000},
    "balanced": {"person_size": 256, "pixel_budget": 400_000},
    "accurate": _SCOUT_PRESETS["accurate"] | {"person_size": 320, "pixel_budget": 800_000},
}
PRESETS = {"mppose": _MPPOSE_PRESETS, "openpose": _OPENPOSE_PRESETS, "onnx": _ONNX_PRESETS}
"""By estimator and preset, the values that differ from the defaults below."""

MIN_SCORES = {"mppose": 0.45, "openpose": 0.15, "onnx": 0.45}
PER_CAMERA = ("rotate", "watch", "ignore")
PAPER_GLANCES = {"single": 360, "none": 368}
_ESTIMATOR_BY_SUFFIX = {
    ".safetensors": "mppose",
    ".onnx": "onnx",
    ".zip": "onnx",
    **dict.fromkeys((".xml", ".bin", ".pth", ".pt", ".tar"), "openpose"),
}
_TOP_DOWN, _ONNX, _OPENPOSE = ("mppose", "onnx"), ("onnx",), ("openpose",)
_CLUSTERING = ("openpose", "onnx")


def _checked_estimator(name: str) -> str:
    if name.strip().lower() in PRESETS:
        return name.strip().lower()
    if not re.fullmatch(r"[\w.]+:[\w.]+", name):
        raise SettingsError(f"estimator must be one of {', '.join(PRESETS)}, or package.module:Class, not {name!r}")
    return name


def split_by_camera(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The values for all cameras, and by camera those that are named like `front.watch`."""
    common, by_camera = dict[str, Any](), dict[str, dict[str, Any]]()
    for full_name, value in values.items():
        camera, _, name = full_name.rpartition(".")
        if not camera:
            common[name] = value
        elif name in PER_CAMERA:
            by_camera.setdefault(camera, {})[name] = value
        else:
            raise SettingsError(
                f"there is no setting {full_name!r}: one camera may have its own {', '.join(PER_CAMERA)}"
            )
    return common, by_camera


@dataclass(frozen=True)
class Settings(Checked):
    """Build with `Settings.create`, which applies the preset."""

    estimator: str = setting(
        "mppose", f"What finds and reads people: {', '.join(PRESETS)}, or a class of yours as package.module:Class."
    )
    preset: str = setting(
        "balanced",
        "Trades speed for accuracy by filling in settings that you leave out.",
        choices=tuple(_SCOUT_PRESETS),
        live=True,
    )
    weights: str = setting(
        "",
        "The estimator's weights file, or a model's name. Empty: bundled for mppose, downloaded for openpose.",
    )

    engine: str = setting(
        "auto",
        "What runs the networks; auto is openvino on a CPU and torch on CUDA.",
        choices=("auto", "openvino", "torch", "tensorrt"),
    )
    device: str = setting(
        "cpu", "Where the networks run; auto is cuda if torch finds it.", choices=("cpu", "cuda", "auto")
    )
    precision: str = setting(
        "auto", "auto is int8, bfloat16 or float16 where the weights and device allow.", choices=("auto", "float32")
    )
    threads: int = setting(0, "CPU threads; 0 is one for each core that the process may use.", (0, 256))

    glance_size: int = setting(
        544,
        "Short side of the glance in pixels (its height with regions single or none); 0 is the frame's.",
        (0, 2160),
        live=True,
    )
    smallest_person: int = setting(
        75,
        "The glance grows until it shows people this many frame pixels tall; not with regions single or none.",
        (25, 2160),
        live=True,
    )
    min_score: float = setting(0.45, "People who score less are dropped.", (0.0, 1.0), live=True)
    joint_threshold: float = setting(0.1, "Joints that score less count as not seen.", (0.0, 1.0), live=True)
    max_people: int = setting(100, "Most people a frame, the surest first; the rest are counted.", (1, 500), live=True)

    rotate: int = setting(
        0,
        "Degrees clockwise that make the picture upright. Results stay in the camera's own pixels and frame.",
        choices=(0, 90, 180, 270),
    )
    watch: tuple[str, ...] = setting(
        (),
        'Polygons outside which nobody counts, in shares of the image\'s sides: "0,0 0.5,0 0.5,1". Empty: everywhere.',
        live=True,
    )
    ignore: tuple[str, ...] = setting((), "Polygons, written likewise, inside which nobody counts.", live=True)

    tracking: bool = setting(True, "Video: track people from frame to frame. Off, each frame stands alone.", live=True)
    glance_period: float = setting(
        0.15,
        "Video: seconds in which the glance covers the picture, and so the longest that a newcomer waits.",
        (0.0, 10.0),
        live=True,
    )
    reads_per_frame: int = setting(
        6, "Video: most people read in one frame; the others take turns. Many newcomers add to it.", (1, 500), live=True
    )
    frame_budget: float = setting(
        0.0,
        "Video: milliseconds that a frame may take, by cutting its least urgent work; 0 is no limit.",
        (0.0, 10_000.0),
        live=True,
    )
    track_patience: float = setting(
        5.0, "Video: seconds for which a hidden person keeps their id.", (0.0, 60.0), live=True
    )
    filter_cutoff: float = setting(
        0.8, "Video: the One Euro filter's cutoff at rest, in hertz; 0 is no filter.", (0.0, 100.0), live=True
    )
    filter_beta: float = setting(
        9.0, "Video: hertz added to the cutoff at a speed of one body height a second.", (0.0, 1000.0), live=True
    )

    scout_weights: str = setting("", "the scout's weights file. Empty: the bundled one.", used_by=_TOP_DOWN)
    detector: str = setting(
        "", "a person detector's ONNX file, zip or downloaded name, in place of the scout.", used_by=_TOP_DOWN
    )
    box_threshold: float = setting(
        0.3, "the glance's boxes that score less are not read.", (0.05, 1.0), live=True, used_by=_TOP_DOWN
    )
    flip_test: bool = setting(False, "also read each person mirrored.", live=True, used_by=_TOP_DOWN)
    second_look: bool = setting(
        False,
        "read people again, mirrored and from their first pose's box; in video, only with no track and no budget.",
        live=True,
        used_by=_TOP_DOWN,
    )

    normalisation: str = setting(
        "auto",
        "what the model in weights wants; auto follows its zip's JSON, its kind, and its first layers.",
        choices=("auto", "imagenet", "unit", "none"),
        used_by=_ONNX,
    )
    channel_order: str = setting(
        "rgb",
        "bgr for a top-down model that wants that order and has no JSON to say so.",
        choices=("rgb", "bgr"),
        used_by=_ONNX,
    )
    heatmap_origin: str = setting(
        "auto",
        "where in its cell a heatmap value lies; auto tries the model on drawn figures and their mirror images.",
        choices=("auto", "centre", "corner"),
        used_by=_ONNX,
    )

    regions: str = setting(
        "multi",
        "a region a cluster of people, Manousis et al.'s one box, or the whole frame.",
        choices=("multi", "single", "none"),
        used_by=_OPENPOSE,
    )
    heat_threshold: float = setting(
        0.1,
        "summed joint heat below this is cleared before regions are chosen.",
        (0.01, 1.0),
        live=True,
        used_by=_OPENPOSE,
    )
    read_size: int = setting(
        360,
        "with regions single, the height in pixels at which the region is read.",
        (64, 2160),
        live=True,
        used_by=_OPENPOSE,
    )
    person_size: int = setting(
        192,
        "with regions multi or a one-stage model, the height in pixels that people are scaled to.",
        (64, 1024),
        live=True,
        used_by=_CLUSTERING,
    )
    pixel_budget: int = setting(
        250_000,
        "with regions multi or a one-stage model, the most pixels read a frame, after the glance.",
        (20_000, 8_300_000),
        live=True,
        used_by=_CLUSTERING,
    )

    @classmethod
    def create(cls, values: Mapping[str, Any]) -> Settings:
        """Left out, `estimator` follows from the other settings, and the rest from the preset."""
        given = cls.check(values)
        given["estimator"] = _checked_estimator(given.get("estimator", cls._implied_estimator(given)))
        estimator = given["estimator"] if given["estimator"] in PRESETS else "onnx"  # the other model we do not know
        filled: dict[str, Any] = PRESETS[estimator][given.get("preset", cls.preset)] | {
            "min_score": MIN_SCORES[estimator]
        }
        if given.get("regions") in PAPER_GLANCES:
            filled["glance_size"] = PAPER_GLANCES[given["regions"]]
        return cls(**filled | given)

    @classmethod
    def _implied_estimator(cls, given: Mapping[str, Any]) -> str:
        if given.get("weights") in ARCHIVES:
            return "onnx"
        if by_weights := _ESTIMATOR_BY_SUFFIX.get(Path(given.get("weights", "")).suffix.lower()):
            return by_weights
        if any(item.used_by in (_OPENPOSE, _CLUSTERING) and item.name in given for item in cls.describe()):
            return "openpose"
        return cls.estimator

    @classmethod
    def preset_names(cls) -> list[str]:
        """The settings whose default depends on the estimator or the preset."""
        filled = {name for presets in PRESETS.values() for values in presets.values() for name in values}
        return [name for name in cls.names() if name in filled or name == "min_score"]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "estimator", _checked_estimator(self.estimator))
        for name in ("watch", "ignore"):
            read_polygons(name, getattr(self, name))
        if self.detector and self.scout_weights:
            raise SettingsError("detector takes the scout's place, so scout_weights would not be used")
        if self.engine == "openvino" and self.device == "cuda":
            raise SettingsError("engine openvino runs on a CPU only: use engine torch with device cuda")
        if self.engine == "tensorrt" and (self.device == "cpu" or self.estimator == "openpose"):
            raise SettingsError("engine tensorrt needs device cuda, and estimator mppose or onnx")
        for item in self.describe():
            # Its default passes, as a dump of a node's parameters holds every setting.
            unused = item.used_by and not self.is_plugin and self.estimator not in item.used_by
            if unused and not self._is_default(item.name):
                raise SettingsError(
                    f"{item.name} needs estimator {' or '.join(item.used_by)}; {self.estimator} does not use it"
                )

    def refuse_unused(self, names: tuple[str, ...], user: str) -> None:
        """For what only the kind of a model file decides. A value that a preset may have filled in passes."""
        for name in names:
            filled = [values.get(name) for values in PRESETS.get(self.estimator, _ONNX_PRESETS).values()]
            if not self._is_default(name) and getattr(self, name) not in filled:
                raise SettingsError(f"{user} does not use {name}")

    def _is_default(self, name: str) -> bool:
        """A stored dump holds the defaults of the release that wrote it."""
        value = getattr(self, name)
        return value == getattr(Settings, name) or (name, value) == ("heatmap_origin", "centre")

    @property
    def is_plugin(self) -> bool:
        return self.estimator not in PRESETS

    @property
    def usable_threads(self) -> int:
        import cv2

        return self.threads or cv2.getNumberOfCPUs()  # which honours affinity and a container's CPU limit

    def glance_scale(self, frame: Size) -> float:
        """Glance pixels per frame pixel."""
        short_side = max(min(frame), max(frame) / 4)  # a thin strip must not be blown up without bound
        return (
            max(self.glance_size / short_side, SHORTEST_IN_GLANCE / self.smallest_person) if self.glance_size else 1.0
        )

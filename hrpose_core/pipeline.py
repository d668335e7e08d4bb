"""Glance, select, read, track, lift: the one path that every estimator and every interface takes."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import Any

from hrpose_core.arrays import Pixels
from hrpose_core.depth.lifter import Lifter
from hrpose_core.engines import naming_gpu_faults, prepare_machine
from hrpose_core.estimators import build_estimator
from hrpose_core.estimators.protocols import CropReader, Estimator, HasUnusedSettings
from hrpose_core.imaging.exposure import Exposure
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.reading import Reading
from hrpose_core.results import Result
from hrpose_core.settings import Settings, split_by_camera
from hrpose_core.tracking.tracker import Tracker


class PosePipeline:
    """Finds people's poses in frames: `PosePipeline(preset="fast")(bgr).poses`.

    Keywords are those of `Settings`, and may be for one camera, as `**{"front.rotate": 90}`. `estimator` may also be
    an object of your own: an `Estimator`, or a `CropReader` to put behind the scout.
    Call a pipeline from one thread at a time; only `change` may come from another.
    """

    def __init__(self, estimator: str | Estimator | CropReader | None = None, **settings: Any) -> None:
        if isinstance(estimator, str):
            settings["estimator"] = estimator
        elif estimator is not None:
            settings["estimator"] = f"{type(estimator).__module__}:{type(estimator).__name__}"
        prepared = prepare_machine(_by_camera(settings)[""])
        self._given = settings | {"estimator": prepared.estimator, "device": prepared.device}
        self._settings = _by_camera(self._given)
        with naming_gpu_faults(self.settings):
            self.estimator = build_estimator(self.settings, None if isinstance(estimator, str) else estimator)
        self._refuse_unused(self.settings)
        self._trackers: dict[str, Tracker] = defaultdict(Tracker)
        self._exposures: dict[str, Exposure] = defaultdict(Exposure)
        self.lifters: dict[str, Lifter] = {}
        """The lifters by camera name. Put one here to have that camera's results in 3D."""

    @property
    def settings(self) -> Settings:
        return self._settings[""]

    def __call__(
        self,
        image: Pixels | HostFrame,
        stamp: float | None = None,
        camera: str = "",
        *,
        header: Any = None,
        dropping_frames: bool = False,
    ) -> Result:
        """`image` is uint8 BGR, BGRA or grey; anything else raises `FrameError`.

        With a `stamp` in seconds it is the next frame of `camera`, whose people are tracked.
        Without one it stands alone. The camera's lifter needs the image's ROS `header`.
        `dropping_frames` says that the caller cannot keep up with the camera.
        """
        started = time.perf_counter()
        settings = self._settings.get(camera, self.settings)  # a change from another thread waits for the next frame
        frame, lifter = image if isinstance(image, HostFrame) else HostFrame(image), self.lifters.get(camera)
        if lifter and header:
            lifter.expect(header)
        if not settings.tracking:
            self.reset(camera)
            stamp = None
        gain = frame.needed_gain if stamp is None else self._exposures[camera](frame.needed_gain, stamp)
        reading = Reading(self.estimator, settings, frame.view(settings.rotate, gain))
        found = reading.without_tracking() if stamp is None else self._trackers[camera](reading, stamp, dropping_frames)
        found = found.turned(reading.upright.turn.back)
        milliseconds = reading.milliseconds

        def note_time(stage: str) -> None:
            milliseconds[stage] = 1000 * (time.perf_counter() - started) - sum(milliseconds.values())

        note_time("track")
        result = Result(
            size=frame.size,
            poses=found.people.poses,
            track_ids=found.people.track_ids,
            ages=found.people.ages,
            regions=found.regions,
            heatmap=found.heatmap,
            milliseconds=milliseconds,
            left_out=found.left_out,
            tracked=stamp is not None,
            hidden=found.hidden,
            rotate=settings.rotate,
            watched=reading.zones.camera_mask if reading.zones else None,
        )
        if lifter:
            result = lifter(result, header)
            note_time("lift")
        return result

    def warm_up(self, image: Pixels | HostFrame) -> None:
        """Engines prepare for the size of their first frame. Call this before timing any."""
        self(image)

    def reset(self, camera: str = "") -> None:
        """Forgets the camera's people, as after a jump in a recording. Their ids are not given again."""
        if camera in self._trackers:
            self._trackers[camera].reset()

    def change(self, **settings: Any) -> None:
        """Change live settings, such as thresholds or the preset, from the next frame on.

        Tracks are kept, so a threshold acts on each person when they are next read.
        """
        common, by_camera = split_by_camera(settings)
        for values in (common, *by_camera.values()):
            Settings.check_live(values)
        changed = _by_camera(self._given | settings)
        self._refuse_unused(changed[""])
        self._settings, self._given = changed, self._given | settings

    def _refuse_unused(self, settings: Settings) -> None:
        if isinstance(self.estimator, HasUnusedSettings):
            settings.refuse_unused(self.estimator.unused_settings, self.estimator.kind)


def _by_camera(given: dict[str, Any]) -> dict[str, Settings]:
    """The settings of each camera that has its own, and under "" those of the rest."""
    common, by_camera = split_by_camera(given)
    return {camera: Settings.create(common | own) for camera, own in {"": {}, **by_camera}.items()}

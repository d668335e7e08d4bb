"""Glance, select, read, track, lift: the one path that every estimator and every interface takes."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from hrpose_core.arrays import Pixels
from hrpose_core.depth.lifter import Lifter
from hrpose_core.engines import naming_gpu_faults, prepare_machine
from hrpose_core.estimators import build_estimator
from hrpose_core.estimators.protocols import Adjustable, CropReader, Estimator, Selective
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.reading import Reading
from hrpose_core.results import Result
from hrpose_core.settings import Settings
from hrpose_core.tracking.tracker import Tracker


class PosePipeline:
    """Finds people's poses in frames: `PosePipeline(preset="fast")(bgr).poses`.

    Keywords are those of `Settings`. `estimator` may also be an object of your own: an
    `Estimator`, or a `CropReader` to put behind the scout. Call a pipeline from one thread at a time.
    """

    def __init__(self, estimator: str | Estimator | CropReader | None = None, **settings: Any) -> None:
        if isinstance(estimator, str):
            settings["estimator"] = estimator
        elif estimator is not None:
            settings["estimator"] = f"{type(estimator).__module__}:{type(estimator).__name__}"
        self.settings = prepare_machine(Settings.create(settings))
        self._given = settings | {"estimator": self.settings.estimator, "device": self.settings.device}
        with naming_gpu_faults(self.settings):
            self.estimator = build_estimator(self.settings, None if isinstance(estimator, str) else estimator)
        self._refuse_unused(self.settings)
        self._trackers: dict[str, Tracker] = defaultdict(Tracker)
        self.lifters: dict[str, Lifter] = {}
        """By camera. Put one here to have that camera's results in 3D."""

    def __call__(
        self,
        image: Pixels | HostFrame,
        stamp: float | None = None,
        camera: str = "",
        *,
        header: Any = None,
        behind: bool = False,
    ) -> Result:
        """`image` is uint8 BGR, BGRA or grey; anything else raises `FrameError`.

        With a `stamp` in seconds it is the next frame of `camera`, whose people are tracked.
        Without one it stands alone. The camera's lifter needs the image's ROS `header`.
        `behind` says that frames are being dropped for want of time.
        """
        settings = self.settings  # a change from another thread waits for the next frame
        if isinstance(self.estimator, Adjustable):
            self.estimator.settings = settings
        reading = Reading(self.estimator, settings, image if isinstance(image, HostFrame) else HostFrame(image))
        if not settings.tracking:
            self.reset(camera)
        tracked = stamp is not None and settings.tracking
        found = self._trackers[camera](reading, stamp, behind) if stamp is not None and tracked else reading.alone()
        milliseconds = reading.milliseconds | {"track": reading.elapsed - sum(reading.milliseconds.values())}
        result = Result(
            size=reading.host.size,
            poses=found.people.poses,
            track_ids=found.people.track_ids,
            ages=found.people.ages,
            regions=found.regions,
            heatmap=found.heatmap,
            milliseconds=milliseconds,
            left_out=found.left_out,
            tracked=tracked,
            hidden=found.hidden,
        )
        if lifter := self.lifters.get(camera):
            result = lifter(result, header)
            milliseconds["lift"] = reading.elapsed - sum(milliseconds.values())
        return result

    def reset(self, camera: str = "") -> None:
        """Forgets the camera's people, as after a jump in a recording. Their ids are not given again."""
        if camera in self._trackers:
            self._trackers[camera].reset()

    def change(self, **settings: Any) -> None:
        """Change live settings, such as thresholds or the preset, from the next frame on. Tracks are kept."""
        given = self._given | Settings.check_live(settings)
        changed = Settings.create(given)
        self._refuse_unused(changed)
        self.settings, self._given = changed, given

    def _refuse_unused(self, settings: Settings) -> None:
        if isinstance(self.estimator, Selective):
            settings.refuse_unused(self.estimator.unused_settings, self.estimator.kind)

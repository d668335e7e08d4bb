"""Glance, select, read, track: the one path that every estimator and every interface takes."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import Any

import numpy as np

from hrpose_core.arrays import Pixels
from hrpose_core.engines import naming_gpu_faults, prepare_machine
from hrpose_core.estimators import build_estimator
from hrpose_core.estimators.protocols import Adjustable, CropReader, Estimator, Selective
from hrpose_core.frame import HostFrame
from hrpose_core.reading import Reading
from hrpose_core.results import Result
from hrpose_core.settings import Settings
from hrpose_core.video.stream import Stream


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
        self._streams: dict[str, Stream] = defaultdict(Stream)

    def __call__(self, image: Pixels | HostFrame, stamp: float | None = None, camera: str = "") -> Result:
        """`image` is uint8 BGR, BGRA or grey; anything else raises `FrameError`.

        With a `stamp` in seconds it is the next frame of `camera`, whose people are tracked.
        Without one it stands alone.
        """
        started = time.perf_counter()
        reading = Reading(self.estimator, self.settings, image if isinstance(image, HostFrame) else HostFrame(image))
        if stamp is not None and self.settings.tracking:
            result = self._streams[camera](reading, stamp)
        else:
            glance = reading.glance()
            if glance.poses is None:
                reading.read(glance.regions, unknown=np.ones(len(glance.regions), bool))
            result = reading.result()
        result.milliseconds["track"] = 1000 * (time.perf_counter() - started) - sum(result.milliseconds.values())
        return result

    def change(self, **settings: Any) -> None:
        """Change live settings, such as thresholds or the preset, from the next frame on. Tracks are kept."""
        given = self._given | Settings.check_live(settings)
        changed = Settings.create(given)
        self._refuse_unused(changed)
        self.settings, self._given = changed, given
        if isinstance(self.estimator, Adjustable):
            self.estimator.settings = changed

    def _refuse_unused(self, settings: Settings) -> None:
        if isinstance(self.estimator, Selective):
            settings.refuse_unused(self.estimator.unused_settings, self.estimator.kind)

"""Glance, select, read, track: the one path that every estimator and every interface takes."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from hrpose_core.arrays import Pixels, Size
from hrpose_core.estimators import build_estimator
from hrpose_core.estimators.protocols import CropReader, Estimator
from hrpose_core.frame import Frame, HostFrame
from hrpose_core.results import Poses, Result
from hrpose_core.settings import Settings
from hrpose_core.similarity import distinct
from hrpose_core.tracking import Tracker


class PosePipeline:
    """Finds people's poses in frames: `PosePipeline(preset="fast")(bgr).poses`.

    Keywords are those of `Settings`. `estimator` may also be an object of your own: an
    `Estimator`, or a `CropReader` to put behind the scout. Use one pipeline a camera and thread.
    """

    def __init__(self, estimator: str | Estimator | CropReader | None = None, **settings: Any) -> None:
        if estimator is not None:
            # An object of the user's takes the presets of the other reader that we know nothing about.
            settings["estimator"] = estimator if isinstance(estimator, str) else "onnx"
        self.settings = Settings.create(settings)
        self.estimator = build_estimator(self.settings, None if isinstance(estimator, str) else estimator)
        self._tracker = Tracker(self.settings.track_patience)

    def __call__(self, image: Pixels | HostFrame) -> Result:
        """`image` is uint8 BGR, BGRA or grey. Raises `FrameError` for anything else."""
        started = time.perf_counter()
        frame = self.frame(image)
        glance = self.estimator.glance(frame)
        glanced = time.perf_counter()
        poses = glance.poses
        if poses is None:
            poses = self.estimator.read(frame, glance.regions) if len(glance.regions) else Poses()
        read = time.perf_counter()
        poses = self._tidy(poses, frame.size)
        track_ids = self._tracker(poses)
        seconds = {"glance": glanced - started, "read": read - glanced, "track": time.perf_counter() - read}
        milliseconds = {stage: 1000 * spent for stage, spent in seconds.items()}
        return Result(frame.size, poses, track_ids, glance.regions, glance.heatmap, milliseconds)

    def frame(self, image: Pixels | HostFrame) -> Frame:
        """The image on the device where the estimator wants it."""
        frame = image if isinstance(image, HostFrame) else HostFrame(image)
        if self.estimator.device == "cpu":
            return frame
        from hrpose_core.device_frame import DeviceFrame

        return DeviceFrame(frame, self.estimator.device)

    def _tidy(self, poses: Poses, size: Size) -> Poses:
        """What holds for any estimator: finite, inside the frame, scored from 0 to 1, one pose a person."""
        poses = poses.select(np.isfinite(poses.joints).all((1, 2)) & (poses.scores >= self.settings.min_score))
        inside = poses.xy.clip(0, np.subtract(size, 1))
        scores = poses.joints[..., 2].clip(0, 1)
        seen = (np.abs(inside - poses.xy) <= 0.5).all(2) & (scores > self.settings.joint_threshold)
        poses = Poses(np.dstack((inside, scores * seen)), poses.scores.clip(0, 1))
        return distinct(poses.select(seen.sum(1) > 0)).select(slice(self.settings.max_people))

"""Writing video files."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from hrpose_core.arrays import Pixels
from hrpose_core.errors import InputError
from hrpose_core.support.files import drafting

FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
TICK = Fraction(1, 90_000)
LONGEST_PAUSE = 10.0
"""Seconds between two stamps beyond which they are taken to have jumped."""


class VideoWriter:
    """H.264 as browsers play it: 4:2:0, with even sides, at the size of the first image."""

    def __init__(self, container: Any, rate: float) -> None:
        self._container, self._period = container, 1 / rate
        self._stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), {"preset": "veryfast"})
        if container.format.name != "avi":  # which has no stamps, only a rate
            self._stream.codec_context.time_base = TICK
        self._seconds, self._stamp, self._ticks = -self._period, 0.0, -1

    def __call__(self, image: Pixels, stamp: float | None = None) -> None:
        """With stamps in seconds, the video keeps the camera's own timing."""
        context, step = self._stream.codec_context, self._period
        if self._ticks < 0:
            context.height, context.width = (max(side - side % 2, 2) for side in image.shape[:2])
        elif stamp is not None and 0 < stamp - self._stamp < LONGEST_PAUSE:
            step = stamp - self._stamp
        self._seconds, self._stamp = self._seconds + step, stamp or 0.0
        image = image[: len(image) // 2 * 2 or None, : image.shape[1] // 2 * 2 or None]
        fitted: Pixels = cv2.resize(image, (context.width, context.height))
        frame = av.VideoFrame.from_ndarray(fitted, "bgr24")
        frame.time_base = context.time_base or 1 / context.framerate
        frame.pts = self._ticks = max(round(self._seconds / frame.time_base), self._ticks + 1)
        self._mux(frame)

    def finish(self) -> None:
        if self._ticks >= 0:
            self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(self._period / packet.time_base)  # which decides how long the last frame lasts
            self._container.mux(packet)


@contextlib.contextmanager
def writing_video(path: Path, rate: float) -> Iterator[VideoWriter]:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot write a video to {path}: its name must end in {', '.join(FORMATS)}")
    with (
        drafting(path) as draft,
        draft.open("wb") as file,
        av.open(file, "w", FORMATS[path.suffix.lower()]) as container,
    ):
        writer = VideoWriter(container, rate)
        yield writer
        writer.finish()

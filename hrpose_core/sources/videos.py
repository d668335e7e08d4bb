"""Reading and writing video files."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from hrpose_core.arrays import Pixels, Size
from hrpose_core.errors import InputError
from hrpose_core.frame import HostFrame
from hrpose_core.sources.protocols import Shot

USUAL_RATE = 30.0
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi")


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        capture = self._open()
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.rate: float | None = rate if 0 < rate <= 1000 else USUAL_RATE
        self.count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        if not capture.grab():
            raise InputError(f"{path} is not a video that OpenCV can decode, nor an image or a bag")

    def __iter__(self) -> Iterator[Shot]:
        capture = self._open()
        for index in itertools.count():
            decoded, pixels = capture.read()
            if not decoded:
                return
            yield Shot(index, partial(HostFrame, pixels))

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones store portrait video on its side
        return capture


class VideoWriter:
    """MPEG-4, at the size of the first image."""

    def __init__(self, path: Path, rate: float) -> None:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise InputError(f"cannot write a video to {path}: its name must end in {', '.join(VIDEO_SUFFIXES)}")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._rate, self._writer = path, rate, cv2.VideoWriter()
        self._size: Size | None = None

    def write(self, image: Pixels) -> None:
        if self._size is None:
            self._size = (image.shape[1], image.shape[0])
            if not self._writer.open(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._rate, self._size):
                raise InputError(f"cannot write a video to {self._path}")
        self._writer.write(cv2.resize(image, self._size))

    def close(self) -> None:
        self._writer.release()

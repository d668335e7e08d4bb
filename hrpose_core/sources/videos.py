"""Reading and writing video files."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2

from hrpose_core.arrays import Pixels, Size
from hrpose_core.errors import FrameError, InputError
from hrpose_core.imaging.frame import HostFrame, check_size
from hrpose_core.sources.protocols import Shot
from hrpose_core.support.files import drafting

USUAL_RATE = 30.0
LONGEST_DAMAGE = 300
"""In frames: how far to look for a good one."""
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
        check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))

    def __iter__(self) -> Iterator[Shot]:
        """OpenCV fails alike at a damaged frame and at the end, so only a later frame tells which it was."""
        capture, after_last_good = self._open(), 0
        for index in itertools.count():
            decoded, pixels = capture.read()
            if decoded:
                yield from (Shot(damaged, _refuse) for damaged in range(after_last_good, index))
                yield Shot(index, partial(HostFrame, pixels), stamp=index / (self.rate or USUAL_RATE))
                after_last_good = index + 1
            elif index >= min(self.count, after_last_good + LONGEST_DAMAGE):
                return

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones store portrait video on its side
        return capture


def _refuse() -> HostFrame:
    raise FrameError("the video is damaged here")


@contextlib.contextmanager
def writing_video(path: Path, rate: float) -> Iterator[Callable[[Pixels], None]]:
    """Yields the function that takes each image. The video is MPEG-4, at the size of the first."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise InputError(f"cannot write a video to {path}: its name must end in {', '.join(VIDEO_SUFFIXES)}")
    writer = cv2.VideoWriter()
    size: Size | None = None

    def write(image: Pixels) -> None:
        nonlocal size
        size = size or (image.shape[1], image.shape[0])
        if not writer.isOpened() and not writer.open(str(draft), cv2.VideoWriter.fourcc(*"mp4v"), rate, size):
            raise InputError(f"cannot write a video to {path}")
        writer.write(cv2.resize(image, size))

    with drafting(path) as draft, contextlib.ExitStack() as stack:
        stack.callback(writer.release)
        yield write

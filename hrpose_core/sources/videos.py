"""Reading video files."""

from __future__ import annotations

import contextlib
import heapq
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from hrpose_core.errors import InputError
from hrpose_core.imaging.frame import check_size
from hrpose_core.sources.protocols import USUAL_RATE, Shot
from hrpose_core.wire.video_packets import DECODER_OPTIONS, frame_as_shown

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".webm")
RATE_PACKETS = 120
"""How many of a video's first frames tell its rate."""
MAX_BLOCK_OVERHEAD = 64
"""Bytes of Matroska's own between two packets."""
MAX_ERRORS = 1000
# Cameras write tags that are not UTF-8. Before version 19, PyAV fails on them unless told otherwise.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_DAMAGED = "the video is damaged here"


class Video:
    """Stamps are the container's own, from the first frame on. A frame's id is its place among all frames."""

    def __init__(self, path: Path) -> None:
        self._path, self.topics = path, dict[str, str]()
        with self._open() as (container, stream):
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.count, rate, self._period = _timing(container, stream)
        self.rate: float | None = float(rate)

    def __iter__(self) -> Iterator[Shot]:
        with self._open() as (container, stream):
            stream.codec_context.thread_type, numbers = "AUTO", itertools.count()
            period, first, last = self._period, None, -1.0
            for picture in _pictures(container, stream, period):
                number = next(numbers)
                if picture is None:
                    yield Shot.damaged(number, _DAMAGED)
                    continue
                # A bare H.264 stream has no stamps, and joined recordings start theirs again.
                seconds = number * period if picture.pts is None else float(picture.pts * stream.time_base)
                if first is None or seconds - first <= last:
                    first = seconds - (number * period if first is None else last + period)
                last = seconds - first
                yield Shot(number, partial(frame_as_shown, picture, stream.sample_aspect_ratio), stamp=last)

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        """Through a Python file, so that any name works, and with no protocols, so that a playlist opens nothing."""
        refusal = InputError(f"{self._path} is not a video that FFmpeg can decode, nor an image or a bag")
        with self._path.open("rb") as file, contextlib.ExitStack() as stack:
            try:
                options = DECODER_OPTIONS | {"protocol_whitelist": "none"}
                container = stack.enter_context(av.open(file, "r", options=options, **_TAG_OPTIONS))
            except (av.FFmpegError, OSError) as error:
                raise refusal from error
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None or not stream.codec_context.width:
                raise refusal
            yield container, stream


def _timing(container: Any, stream: Any) -> tuple[int, float, float]:
    """The number of frames, their mean rate, and the usual seconds between two.

    The rate that a container states may be its clock's: 1000 in a browser's WebM.
    """
    packets = list(itertools.islice((packet.pts for packet, _ in _packets(container, stream)), RATE_PACKETS))
    steps = np.diff(sorted({stamp for stamp in packets if stamp is not None})) * float(stream.time_base)
    if not len(steps):
        steps = np.array([1 / float(stream.average_rate or USUAL_RATE)])
    rate, period = 1 / steps.mean(), steps[steps < 1.5 * np.median(steps)].mean()
    if len(packets) < RATE_PACKETS:
        return len(packets), round(rate, 3), period
    seconds = (container.duration or 0) / av.time_base
    if stream.frames and stream.duration:
        return stream.frames, float(stream.frames / (stream.duration * stream.time_base)), period
    return round(rate * seconds), round(rate, 3), period


def _packets(container: Any, stream: Any) -> Iterator[tuple[Any, bool]]:
    """The stream's packets, each with whether the container has lost some since the one before.

    MP4 has an index, and loses none. MPEG-TS marks the place. Matroska skips to its next cluster without a word.
    """
    position, end, lost = 0, 0, False
    for _ in range(MAX_ERRORS):  # after an error, a container goes on at the next place that it recognises
        try:
            for packet in filter(lambda packet: packet.size, container.demux()):
                if "matroska" in container.format.name and packet.pos is not None:
                    lost |= 0 < end < packet.pos - MAX_BLOCK_OVERHEAD
                    end = packet.size + (end if packet.pos == position else packet.pos)  # one block may hold several
                    position = packet.pos
                if packet.stream_index == stream.index:
                    yield packet, lost or packet.is_corrupt
                    lost = False
            return
        except av.FFmpegError:
            lost = True


def _pictures(container: Any, stream: Any, period: float) -> Iterator[Any]:
    """Every frame in the order shown, with None for one that is damaged or missing.

    A packet whose stamp has been passed without a picture was damaged. Where the container lost whole packets, the
    gap in the stamps tells how many; a gap elsewhere is only a variable rate.
    """
    awaited: list[int] = []  # a heap of stamps
    holes: list[int] = []  # the stamps of the packets that came after lost bytes
    step, last = period / stream.time_base, None
    for packet, skipped in itertools.chain(_packets(container, stream), [(None, False)]):
        if packet is not None and packet.pts is not None and not packet.is_discard:
            heapq.heappush(awaited, packet.pts)
            if skipped:
                holes.append(packet.pts)
        try:
            pictures = stream.codec_context.decode(packet)
        except av.FFmpegError:
            continue
        for picture in pictures:
            passed = []
            while awaited and picture.pts is not None and awaited[0] <= picture.pts:
                passed.append(heapq.heappop(awaited))
            for stamp in passed:
                if last is not None and any(last - 4 * step < hole < stamp + 4 * step for hole in holes):
                    yield from itertools.repeat(None, max(round((stamp - last) / step) - 1, 0))
                if stamp != picture.pts:
                    yield None
                last = stamp
            yield picture
    yield from itertools.repeat(None, len(awaited))

"""H.264 and H.265 in messages: Foxglove's CompressedVideo, ffmpeg_image_transport's packets, or a CompressedImage."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import cv2

from hrpose_core.arrays import Pixels
from hrpose_core.errors import FrameError
from hrpose_core.imaging.frame import LONGEST_SIDE, HostFrame, check_size
from hrpose_core.imaging.quarter_turn import QuarterTurn

DECODER_OPTIONS = {"max_pixels": str((LONGEST_SIDE + 64) ** 2)}
_DECODERS = {"264": "h264", "265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}
"""Decoders by a part of the codec's name, since older publishers name their encoder: `libx264`, `hevc_nvenc`."""
MAX_DELAYED = 16
"""Frames that a decoder may hold back to put them in order."""


def decoder_name(message: Any) -> str | None:
    """None for a message that is a picture by itself."""
    codec = (message.format if hasattr(message, "format") else message.encoding).lower()
    return next((decoder for part, decoder in _DECODERS.items() if part in codec), None)


def frame_as_shown(picture: av.VideoFrame, pixel_aspect: Fraction | None = None) -> HostFrame:
    """With square pixels, and upright: phones store portrait video on its side."""
    width = round(picture.width * (pixel_aspect or 1))
    check_size(width, picture.height)
    pixels: Pixels = picture.to_ndarray(format="bgr24")
    if width != picture.width:
        pixels = cv2.resize(pixels, (width, picture.height))
    return HostFrame(QuarterTurn(90 * round(-picture.rotation / 90) % 360, (width, picture.height)).image(pixels))


@dataclass(frozen=True)
class DecodedImage:
    """What became of a packet. Its colours are converted only if it is not dropped."""

    header: Any
    picture: av.VideoFrame | None

    def to_frame(self) -> HostFrame:
        if self.picture is None:
            raise FrameError("a video packet gave no picture: it is damaged, or its key frame has not come yet")
        return frame_as_shown(self.picture)


class PacketDecoder:
    """One topic's stream. It must get every message, in order; those that are no packets pass through."""

    def __init__(self) -> None:
        self._context: Any = None
        self._name: str | None = None
        self._count = 0
        self._headers: dict[int, Any] = {}
        """The headers of the packets that have given no picture yet, by packet number."""

    def __call__(self, message: Any) -> list[Any]:
        """The images that are now ready, in the order in which they were taken."""
        name = decoder_name(message)
        if not name:
            return [message]
        if name != self._name:
            self._name, self._context = name, av.CodecContext.create(name, "r")
            self._context.options = DECODER_OPTIONS
        packet = av.Packet(bytes(message.data))
        packet.pts = self._count
        self._headers[self._count] = message.header
        self._count += 1
        return self._decode(packet if packet.size else av.Packet(b"\0"), self._count - MAX_DELAYED)

    def flush(self) -> list[Any]:
        return self._decode(None, self._count) if self._context else []

    def _decode(self, packet: av.Packet | None, given_up_before: int) -> list[Any]:
        pictures = []
        with contextlib.suppress(av.FFmpegError):  # the packet stays without a picture, and is reported so
            pictures = [picture for picture in self._context.decode(packet) if picture.pts in self._headers]
        if pictures and not self._context.has_b_frames:
            given_up_before = pictures[0].pts
        images = [DecodedImage(self._headers.pop(picture.pts), picture) for picture in pictures]
        lost = [number for number in self._headers if number < given_up_before]
        return [DecodedImage(self._headers.pop(number), None) for number in lost] + images

"""Depth from Image and CompressedImage messages."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.errors import FrameError
from hrpose_core.wire.encodings import raw_pixels
from hrpose_core.wire.pictures import decode_picture

DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
"""For each depth encoding of REP-118, numpy's type and the metres that one unit stands for."""
_COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


def encoding_of(message: Any) -> str:
    """The encoding that an image's pixels had before any compression."""
    return message.format.partition(";")[0] if hasattr(message, "format") else message.encoding


def depth_from_message(message: Any) -> tuple[Array, float]:
    """The depth image, and how many metres one of its units is."""
    encoding = encoding_of(message)
    if encoding not in DEPTH_ENCODINGS:
        raise FrameError(f"depth encoding {encoding!r} is none of {', '.join(DEPTH_ENCODINGS)}")
    kind, metres_per_unit = DEPTH_ENCODINGS[encoding]
    if not hasattr(message, "format"):
        return raw_pixels(message, kind, 1)[..., 0], metres_per_unit
    data, has_header = np.frombuffer(message.data, np.uint8), "compressedDepth" in message.format
    depth = decode_picture(data[_COMPRESSED_DEPTH_HEADER.size :] if has_header else data, message.format)
    if depth.ndim != 2 or depth.dtype != ("u2" if has_header else kind):
        raise FrameError(f"{message.format!r} does not keep the depth's values: use PNG, TIFF or compressedDepth")
    if has_header and encoding == "32FC1":  # stored as quantised inverse depth: z = a / (value - b)
        _, a, b = _COMPRESSED_DEPTH_HEADER.unpack_from(data.data)
        depth = np.divide(a, depth - np.float32(b), out=np.zeros(depth.shape, np.float32), where=depth > 0)
    return depth, metres_per_unit

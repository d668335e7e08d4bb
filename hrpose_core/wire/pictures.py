"""The JPEG, PNG or TIFF in a compressed message."""

from __future__ import annotations

import io

import cv2
import PIL.Image

from hrpose_core.arrays import Array
from hrpose_core.errors import FrameError
from hrpose_core.imaging.frame import LONGEST_SIDE, check_size

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


def decode_picture(data: Array, description: str) -> Array:
    """With the channels and the values that it stores. Its size is checked before any memory is taken."""
    content = data.tobytes()
    try:
        size = PIL.Image.open(io.BytesIO(content)).size
    except PIL.Image.DecompressionBombError as error:
        raise FrameError(f"a compressed image's sides must be at most {LONGEST_SIDE} pixels") from error
    except (OSError, ValueError) as error:
        raise FrameError(f"a compressed image of format {description!r} is not a JPEG, PNG or TIFF") from error
    check_size(*size)
    if content.startswith(_JPEG_START) and content.rfind(_JPEG_END) < content.rfind(_JPEG_SCAN):
        raise FrameError("a JPEG is damaged: its end is missing")  # OpenCV 4 would fill the rest in
    pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise FrameError(f"a compressed image of format {description!r} is damaged")
    return pixels

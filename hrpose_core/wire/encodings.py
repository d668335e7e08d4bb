"""sensor_msgs images as frames, without cv_bridge: it ignores row padding and crashes beside numpy 2."""

from __future__ import annotations

import io
import struct
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from hrpose_core.arrays import Array
from hrpose_core.errors import FrameError
from hrpose_core.imaging.frame import LONGEST_SIDE, HostFrame, check_size


class _Layout(NamedTuple):
    channels: int
    to_bgr: int | None = None
    depth: int = 1
    """Bytes a value."""
    subsampled: bool = False
    """Pixels share colour with their neighbours, so they must be converted before they are resized."""
    rows: float = 1
    """Rows stored for each row of the picture."""


_PLAIN = {
    "bgr": _Layout(3),
    "rgb": _Layout(3, cv2.COLOR_RGB2BGR),
    "bgra": _Layout(4),
    "rgba": _Layout(4, cv2.COLOR_RGBA2BGR),
    "mono": _Layout(1),
    # OpenCV names a Bayer pattern by its second row and column, so its letters are not ROS's.
    "bayer_rggb": _Layout(1, cv2.COLOR_BayerBG2BGR, subsampled=True),
    "bayer_bggr": _Layout(1, cv2.COLOR_BayerRG2BGR, subsampled=True),
    "bayer_gbrg": _Layout(1, cv2.COLOR_BayerGR2BGR, subsampled=True),
    "bayer_grbg": _Layout(1, cv2.COLOR_BayerGB2BGR, subsampled=True),
}
ENCODINGS = {
    **{f"{name}{8 * depth}": layout._replace(depth=depth) for name, layout in _PLAIN.items() for depth in (1, 2)},
    **{f"8UC{channels}": _Layout(channels) for channels in (1, 3, 4)},
    **dict.fromkeys(("uyvy", "yuv422"), _Layout(2, cv2.COLOR_YUV2BGR_UYVY, subsampled=True)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), _Layout(2, cv2.COLOR_YUV2BGR_YUY2, subsampled=True)),
    "nv12": _Layout(1, cv2.COLOR_YUV2BGR_NV12, subsampled=True, rows=1.5),
    "nv21": _Layout(1, cv2.COLOR_YUV2BGR_NV21, subsampled=True, rows=1.5),
    "nv24": _Layout(1, rows=3),
}
_MOST_PADDING = 256
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"

_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}  # REP-118: type, metres a unit
_DEPTH_HEADER = struct.Struct("<iff")
_YUV_TO_BGR = np.array(((1.164, 2.018, 0), (1.164, -0.391, -0.813), (1.164, 0, 1.596)))  # BT.601, as OpenCV's


def frame_from_message(message: Any) -> HostFrame:
    """`message` is a sensor_msgs Image or CompressedImage, from rclpy or from a bag."""
    if hasattr(message, "format"):
        return _decompress(np.frombuffer(message.data, np.uint8), message.format)
    layout = ENCODINGS.get(message.encoding)
    if layout is None:
        raise FrameError(f"encoding {message.encoding!r} is not supported; these are: {', '.join(ENCODINGS)}")
    pixels = _view(message, f"u{layout.depth}", layout.channels, layout.rows)
    return _from_nv24(message, pixels) if message.encoding == "nv24" else _frame(pixels, layout, message.encoding)


def is_depth(message: Any) -> bool:
    description = message.format if hasattr(message, "format") else message.encoding
    return description.startswith(("16UC1", "32FC1")) or "compressedDepth" in description


def depth_from_message(message: Any) -> tuple[Array, float]:
    """The depth image, and how many metres one of its units is."""
    encoding = message.format.partition(";")[0] if hasattr(message, "format") else message.encoding
    if encoding not in _DEPTHS:
        raise FrameError(f"depth encoding {encoding!r} is none of {', '.join(_DEPTHS)}")
    kind, metres_a_unit = _DEPTHS[encoding]
    if not hasattr(message, "format"):
        return _view(message, kind, 1)[..., 0], metres_a_unit
    data = np.frombuffer(message.data, np.uint8)
    depth = _decode(data[_DEPTH_HEADER.size :], message.format)
    if depth.ndim != 2:
        raise FrameError(f"a depth image of format {message.format!r} holds colours")
    if encoding == "32FC1":  # stored as quantised inverse depth
        _, a, b = _DEPTH_HEADER.unpack_from(data.data)
        depth = np.divide(a, depth - np.float32(b), out=np.zeros(depth.shape, np.float32), where=depth > 0)
    return depth, metres_a_unit


def _view(message: Any, kind: str, channels: int, rows_a_row: float = 1) -> Array:
    data, width, height, step = np.frombuffer(message.data, np.uint8), message.width, message.height, message.step
    check_size(width, height)
    rows, dtype = int(height * rows_a_row), np.dtype(f"{'>' if message.is_bigendian else '<'}{kind}")
    row_bytes = width * channels * dtype.itemsize
    if step < row_bytes or data.size < rows * step:
        raise FrameError(
            f"{data.size} bytes with step {step} cannot hold a {width} x {height} {message.encoding} image"
        )
    if step - row_bytes >= max(width, _MOST_PADDING):
        raise FrameError(f"step {step} is too long for {width} pixels of {message.encoding}: the encoding is wrong")
    return np.ndarray((rows, width, channels), dtype, data, strides=(step, channels * dtype.itemsize, dtype.itemsize))


def _from_nv24(message: Any, planes: Array) -> HostFrame:
    """OpenCV has no conversion for it. Its plane of U and V has rows twice as long."""
    height, width, step = message.height, message.width, message.step
    chroma = np.ndarray(
        (height, width, 2), np.uint8, np.frombuffer(message.data, np.uint8), height * step, (2 * step, 2, 1)
    )
    to_bgr = np.c_[_YUV_TO_BGR, -_YUV_TO_BGR @ (16, 128, 128)]
    return HostFrame(cv2.transform(cv2.merge((planes[:height], chroma)), to_bgr))


def _frame(pixels: Array, layout: _Layout, encoding: str) -> HostFrame:
    if pixels.itemsize == 2:
        # Many cameras fill only the low 10 or 12 of the 16 bits, and would look black if divided by 256.
        pixels = np.ascontiguousarray(pixels, np.uint16)
        spare_bits = max(int(pixels[::3, ::3, :3].max()).bit_length() - 8, 0)
        pixels = cv2.convertScaleAbs(pixels, alpha=0.5**spare_bits)
    if not layout.subsampled or layout.to_bgr is None:
        return HostFrame(pixels, layout.to_bgr)
    try:
        return HostFrame(cv2.cvtColor(pixels, layout.to_bgr))
    except cv2.error as error:
        raise FrameError(f"a {encoding} image must have an even width and height") from error


def _decode(data: Array, description: str) -> Array:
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
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None or pixels.dtype.kind != "u":
        raise FrameError(f"a compressed image of format {description!r} is damaged")
    return pixels


def _decompress(data: Array, description: str) -> HostFrame:
    """`description` is like `rgb8; jpeg compressed bgr8`, where only the last word tells what is stored."""
    if "compressedDepth" in description:
        raise FrameError(f"{description!r} is a depth image; poses need a colour or grey one")
    pixels = _decode(data, description)
    original, stored = description.partition(";")[0], description.rpartition(" ")[2]
    if pixels.ndim == 2:  # a Bayer mosaic is compressed as if it were grey
        mosaic = original.startswith("bayer") and original in ENCODINGS
        return _frame(pixels[..., None], ENCODINGS[original if mosaic else "mono8"], original)
    return _frame(pixels, ENCODINGS["rgb8" if stored.startswith("rgb") else "bgr8"], stored)

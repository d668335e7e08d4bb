"""sensor_msgs images as frames, without cv_bridge: it ignores row padding and crashes beside numpy 2."""

from __future__ import annotations

import io
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from hrpose_core.arrays import Array
from hrpose_core.errors import FrameError
from hrpose_core.frame import HostFrame, check_size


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
}


def frame_from_message(message: Any) -> HostFrame:
    """`message` is a sensor_msgs Image or CompressedImage, from rclpy or from a bag."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        return _decompress(data, message.format)
    layout = ENCODINGS.get(message.encoding)
    if layout is None:
        raise FrameError(f"encoding {message.encoding!r} is not supported; these are: {', '.join(ENCODINGS)}")
    width, height, step = message.width, message.height, message.step
    check_size(width, height)
    rows, row_bytes = int(height * layout.rows), width * layout.channels * layout.depth
    if step < row_bytes or data.size < rows * step:
        raise FrameError(
            f"{data.size} bytes with step {step} cannot hold a {width} x {height} {message.encoding} image"
        )
    dtype = np.dtype(f"{'>' if message.is_bigendian else '<'}u{layout.depth}")
    strides = (step, layout.channels * layout.depth, layout.depth)
    pixels = np.ndarray((rows, width, layout.channels), dtype, data, strides=strides)
    return _frame(pixels, layout, message.encoding)


def _frame(pixels: Array, layout: _Layout, encoding: str) -> HostFrame:
    if pixels.itemsize == 2:
        # Many cameras fill only the low 10 or 12 of the 16 bits, and would look black if divided by 256.
        pixels = np.ascontiguousarray(pixels, np.uint16)
        spare_bits = max(int(pixels[..., :3].max()).bit_length() - 8, 0)
        pixels = cv2.convertScaleAbs(pixels, alpha=0.5**spare_bits)
    if not layout.subsampled or layout.to_bgr is None:
        return HostFrame(pixels, layout.to_bgr)
    try:
        return HostFrame(cv2.cvtColor(pixels, layout.to_bgr))
    except cv2.error as error:
        raise FrameError(f"a {encoding} image must have an even width and height") from error


def _decompress(data: Array, description: str) -> HostFrame:
    """`description` is like `rgb8; jpeg compressed bgr8`, where only the last word tells what is stored."""
    if "compressedDepth" in description:
        raise FrameError(f"{description!r} is a depth image; poses need a colour or grey one")
    try:
        with PIL.Image.open(io.BytesIO(data.data)) as header:
            check_size(*header.size)
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise FrameError(f"a compressed image of format {description!r} is not a JPEG, PNG or TIFF") from error
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None or pixels.dtype.kind != "u":
        raise FrameError(f"a compressed image of format {description!r} is damaged")
    original, stored = description.partition(";")[0], description.rpartition(" ")[2]
    if pixels.ndim == 2:  # a Bayer mosaic is compressed as if it were grey
        mosaic = original.startswith("bayer") and original in ENCODINGS
        return _frame(pixels[..., None], ENCODINGS[original if mosaic else "mono8"], original)
    return _frame(pixels, ENCODINGS["rgb8" if stored.startswith("rgb") else "bgr8"], stored)

"""sensor_msgs images as frames, without cv_bridge: it ignores row padding and crashes beside numpy 2."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.errors import FrameError
from hrpose_core.imaging.frame import HostFrame, check_size
from hrpose_core.wire.pictures import decode_picture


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
_MAX_PADDING = 256
_YUV_TO_BGR = np.array(((1.164, 2.018, 0), (1.164, -0.391, -0.813), (1.164, 0, 1.596)))  # BT.601, as OpenCV's


def frame_from_message(message: Any) -> HostFrame:
    """`message` is a sensor_msgs Image or CompressedImage, from rclpy or from a bag, or a `DecodedImage`."""
    if hasattr(message, "to_frame"):
        return message.to_frame()
    if hasattr(message, "format"):
        return _decompress(message)
    layout = ENCODINGS.get(message.encoding)
    if layout is None:
        raise FrameError(f"encoding {message.encoding!r} is not supported; these are: {', '.join(ENCODINGS)}")
    pixels = raw_pixels(message, f"u{layout.depth}", layout.channels, layout.rows)
    return _from_nv24(message, pixels) if message.encoding == "nv24" else _frame(pixels, layout, message.encoding)


def raw_pixels(message: Any, kind: str, channels: int, stored_rows_per_row: float = 1) -> Array:
    """A view of an Image's data, [rows, width, channels] of numpy's `kind`."""
    data, width, height, step = np.frombuffer(message.data, np.uint8), message.width, message.height, message.step
    check_size(width, height)
    rows, dtype = int(height * stored_rows_per_row), np.dtype(f"{'>' if message.is_bigendian else '<'}{kind}")
    row_bytes = width * channels * dtype.itemsize
    if step < row_bytes or data.size < rows * step:
        raise FrameError(
            f"{data.size} bytes with step {step} cannot hold a {width} x {height} {message.encoding} image"
        )
    if step - row_bytes >= max(width, _MAX_PADDING):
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
    deep = pixels.itemsize == 2
    if deep and not (pixels.dtype.isnative and pixels.flags.aligned):
        pixels = pixels.astype(np.uint16)
    if not layout.subsampled or layout.to_bgr is None:
        return HostFrame(pixels, layout.to_bgr, deep)
    try:
        return HostFrame(cv2.cvtColor(pixels, layout.to_bgr), deep=deep)
    except cv2.error as error:
        raise FrameError(f"a {encoding} image must have an even width and height") from error


def _decompress(message: Any) -> HostFrame:
    """As compressed_image_transport writes it: `rgb8; jpeg compressed bgr8`.

    The last word tells what the pixels were converted to. Without one, they are stored as the first word says.
    """
    description = message.format
    if "compressedDepth" in description:
        raise FrameError(f"{description!r} is a depth image; poses need a colour or grey one")
    pixels = np.atleast_3d(decode_picture(np.frombuffer(message.data, np.uint8), description))
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise FrameError(f"a compressed image of format {description!r} holds {pixels.dtype}, not brightness")
    original, converted = description.partition(";")[0], description.partition(" compressed")[2].strip()
    stored, channels = converted or original, pixels.shape[2]
    if channels == 1 and stored.startswith("bayer") and stored in ENCODINGS:
        return _frame(pixels, ENCODINGS[stored], stored)
    if channels == 1:
        return _frame(pixels, ENCODINGS["mono8"], stored)
    # Drivers that write a bare `rgb8; jpeg` mean their sensor: a JPEG's own colours are right.
    swapped = stored.startswith("rgb") and (bool(converted) or "tiff" in description)
    return _frame(pixels[..., :3], ENCODINGS["rgb8" if swapped else "bgr8"], stored)

"""Names for the array types that the package passes around."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Loose dtypes: OpenCV's and numpy's stubs widen them at almost every call.
Pixels = NDArray[Any]
"""uint8 BGR, [height, width, 3]."""
Array = NDArray[Any]
Size = tuple[int, int]
"""(width, height), in OpenCV's order."""

Image = Any
"""uint8 BGR, [height, width, 3]: a numpy array from a host frame, a torch tensor from a device frame."""

GREY = 114
"""The shade of whatever lies outside a frame."""


def grey_like(image: Image, size: Size) -> Image:
    """A blank image, on the device where `image` is."""
    shape = (size[1], size[0], 3)
    return np.full(shape, GREY, np.uint8) if isinstance(image, np.ndarray) else image.new_full(shape, GREY)


def on_host(image: Image) -> Pixels:
    return image if isinstance(image, np.ndarray) else image.cpu().numpy()

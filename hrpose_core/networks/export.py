"""Inference graphs as ONNX, and the proof that another runtime agrees with torch."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import nn

from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.errors import WeightsError

INPUT = "bgr"
OPSET = 17
_FREE_SIZE = (320, 256)
TOLERANCE = 0.05
"""The error allowed, as a share of an output's size. Half precision stays well inside it; a wrong graph does not."""
_EXPORTING = threading.Lock()
"""torch's exporter keeps its state in globals."""


def to_onnx(graph: nn.Module, size: Size | None, dtype: torch.dtype = torch.float32) -> bytes:
    """The model takes BGR from 0 to 255, [images, height, width, 3]; any size of image without a `size`."""
    width, height = size or (64, 64)
    names = list(getattr(graph, "outputs", ()))
    axes = {name: {0: "images"} for name in (INPUT, *names)}
    if not size:
        axes[INPUT] |= {1: "height", 2: "width"}
    file = io.BytesIO()
    with _EXPORTING, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's, about shapes that are meant to be constant
        example = (torch.zeros(1, height, width, 3, dtype=dtype),)
        torch.onnx.export(
            graph,
            example,
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=names,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()


def check_agreement(name: str, run: Callable[[Pixels], Sequence[Array]], graph: nn.Module, size: Size | None) -> float:
    """The largest typical difference among the outputs. It is a median, since a joint may have two equal peaks."""
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8), size or _FREE_SIZE)
    with torch.inference_mode():
        expected = [output[0].numpy() for output in graph(torch.from_numpy(image)[None])]
    pairs = zip(run(image), expected, strict=True)
    worst = np.max([np.median(np.abs(theirs - ours)) / max(np.abs(ours).mean(), 0.1) for theirs, ours in pairs])
    if not worst <= TOLERANCE:
        raise WeightsError(f"{name} does not agree with torch: its answers differ by {worst:.0%}")
    return float(worst)

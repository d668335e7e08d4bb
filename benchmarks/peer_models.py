"""The peers, as their users run them: on OpenVINO at its defaults, each compiled for its input's shape."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from hrpose_core import Poses, Regions, Result
from hrpose_core.arrays import GREY, Array, Pixels
from hrpose_core.engines.openvino_models import core
from hrpose_core.estimators.peaks import refine
from hrpose_core.imaging import geometry

MAX_PEOPLE = 20


@functools.cache
def request(model_file: Path, shape: tuple[int, ...]) -> Any:
    model = core.read_model(model_file)
    model.reshape(list(shape))
    return core.compile_model(model, "CPU", {"PERFORMANCE_HINT": "LATENCY"}).create_infer_request()


def infer(model_file: Path, blob: Array) -> tuple[Array, ...]:
    return request(model_file, blob.shape).infer([blob], share_inputs=True).to_tuple()


def letterboxed(bgr: Pixels, scale: float) -> Pixels:
    small = cv2.resize(bgr, None, fx=scale, fy=scale)
    return cv2.copyMakeBorder(
        small, 0, -len(small) % 32, 0, -small.shape[1] % 32, cv2.BORDER_CONSTANT, value=(GREY,) * 3
    )


def best(boxes: Array, scores: Array, overlap: float) -> list[int]:
    kept = cv2.dnn.NMSBoxes(np.c_[boxes[:, :2], geometry.extents(boxes)].tolist(), scores.tolist(), 0, overlap)
    return list(kept[:MAX_PEOPLE])


def yolo(models: Path, bgr: Pixels, scale: float) -> Poses:
    rows = infer(models / "yolo11n-pose.onnx", cv2.dnn.blobFromImage(letterboxed(bgr, scale), 1 / 255, swapRB=True))[0][
        0
    ].T
    rows = rows[rows[:, 4] > 0.01]
    rows = rows[best(geometry.box_at(rows[:, :2], rows[:, 2:4]), rows[:, 4], 0.7)]
    return Poses(rows[:, 5:].reshape(-1, 17, 3) / (scale, scale, 1), rows[:, 4])


def topdown(models: Path, bgr: Pixels, scale: float) -> Poses:
    blob, found = cv2.dnn.blobFromImage(letterboxed(bgr, scale), 1 / 57.6, mean=(103.5, 116.3, 123.7)), []
    for (level,), stride in zip(infer(models / "rtmdet-nano.onnx", blob), (8, 16, 32), strict=True):
        score = 1 / (1 + np.exp(-level[..., 0]))
        y, x = np.nonzero(score > 0.3)
        found.append(Regions((np.c_[x, y, x, y] * stride + level[y, x, 1:] * (-1, -1, 1, 1)) / scale, score[y, x]))
    regions, people = Regions.join(found), []
    for index in best(regions.boxes, regions.scores, 0.6):
        crop = geometry.Crop.around(regions.boxes[index], (192, 256))
        image = cv2.warpAffine(bgr, crop.affine, crop.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        maps = infer(models / "tinypose.onnx", cv2.dnn.blobFromImage(image, swapRB=True))[0][0]
        row, column = np.divmod(maps.reshape(17, -1).argmax(1), 48)
        xy, peaks = crop.to_frame(4 * refine(maps, np.arange(17), row, column)), maps.max((1, 2))
        score = regions.scores[index] * peaks[peaks >= min(0.2, peaks.max())].mean()
        people.append(Poses(np.c_[xy, peaks][None], np.array([score])))
    return Poses.join(people)


class Peer:
    """As much of a pipeline as an evaluation needs. `size` is the long side that its first network sees."""

    def __init__(self, find: Callable[[Path, Pixels, float], Poses], size: int, models: Path) -> None:
        self._find, self._size = functools.partial(find, models), size
        self.estimator = SimpleNamespace(description="openvino cpu")

    def __call__(self, bgr: Pixels, stamp: float | None = None) -> Result:
        compiled, started = request.cache_info().misses, time.perf_counter()
        poses = self._find(bgr, self._size / max(bgr.shape))
        if request.cache_info().misses > compiled:
            return self(bgr)
        spent, blank = {"all": 1000 * (time.perf_counter() - started)}, np.zeros(len(poses))
        return Result((bgr.shape[1], len(bgr)), poses, blank, blank, Regions(), blank, spent)

    def warm_up(self, image: Pixels) -> None:
        self(image)

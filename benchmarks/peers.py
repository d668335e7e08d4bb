"""Accuracy and time beside the peers, all taking turns on the same frames.

Usage: python benchmarks/peers.py LABELS BACKGROUNDS MODELS OUT, where MODELS holds yolo11n-pose.onnx,
rtmdet-nano.onnx and tinypose.onnx. Peers run on OpenVINO at its defaults, each compiled for its input's shape.
"""

from __future__ import annotations

import functools
import itertools
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from hrpose_core import PosePipeline, Poses, Regions, Result, geometry
from hrpose_core.arrays import GREY, Array, Pixels
from hrpose_core.engines.openvino_models import core
from hrpose_core.estimators.peaks import refine
from hrpose_core.evaluation.canvas import Canvas
from hrpose_core.evaluation.report import markdown, write_report
from hrpose_core.evaluation.runs import score_pipelines
from hrpose_core.labels import read_labels
from hrpose_core.sources.videos import Video

from timing import CLIP

LABELS, BACKGROUNDS, MODELS, OUT = map(Path, sys.argv[1:])
MOST_PEOPLE = 20


@functools.cache
def request(name: str, shape: tuple[int, ...]) -> Any:
    model = core.read_model(MODELS / f"{name}.onnx")
    model.reshape(list(shape))
    return core.compile_model(model, "CPU", {"PERFORMANCE_HINT": "LATENCY"}).create_infer_request()


def infer(name: str, blob: Array) -> tuple[Array, ...]:
    return request(name, blob.shape).infer([blob], share_inputs=True).to_tuple()


def letterboxed(bgr: Pixels, scale: float) -> Pixels:
    small = cv2.resize(bgr, None, fx=scale, fy=scale)
    return cv2.copyMakeBorder(
        small, 0, -len(small) % 32, 0, -small.shape[1] % 32, cv2.BORDER_CONSTANT, value=(GREY,) * 3
    )


def best(boxes: Array, scores: Array, overlap: float) -> list[int]:
    kept = cv2.dnn.NMSBoxes(np.c_[boxes[:, :2], geometry.extents(boxes)].tolist(), scores.tolist(), 0, overlap)
    return list(kept[:MOST_PEOPLE])


def yolo(bgr: Pixels, scale: float) -> Poses:
    rows = infer("yolo11n-pose", cv2.dnn.blobFromImage(letterboxed(bgr, scale), 1 / 255, swapRB=True))[0][0].T
    rows = rows[rows[:, 4] > 0.01]
    rows = rows[best(geometry.box_at(rows[:, :2], rows[:, 2:4]), rows[:, 4], 0.7)]
    return Poses(rows[:, 5:].reshape(-1, 17, 3) / (scale, scale, 1), rows[:, 4])


def topdown(bgr: Pixels, scale: float) -> Poses:
    blob, found = cv2.dnn.blobFromImage(letterboxed(bgr, scale), 1 / 57.6, mean=(103.5, 116.3, 123.7)), []
    for (level,), stride in zip(infer("rtmdet-nano", blob), (8, 16, 32), strict=True):
        score = 1 / (1 + np.exp(-level[..., 0]))
        y, x = np.nonzero(score > 0.3)
        found.append(Regions((np.c_[x, y, x, y] * stride + level[y, x, 1:] * (-1, -1, 1, 1)) / scale, score[y, x]))
    regions, people = Regions.join(found), []
    for index in best(regions.boxes, regions.scores, 0.6):
        crop = geometry.Crop.around(regions.boxes[index], (192, 256))
        image = cv2.warpAffine(bgr, crop.affine, crop.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        maps = infer("tinypose", cv2.dnn.blobFromImage(image, swapRB=True))[0][0]
        row, column = np.divmod(maps.reshape(17, -1).argmax(1), 48)
        xy, peaks = crop.to_frame(4 * refine(maps, np.arange(17), row, column) + 1.5), maps.max((1, 2))
        score = regions.scores[index] * peaks[peaks >= min(0.2, peaks.max())].mean()
        people.append(Poses(np.c_[xy, peaks][None], np.array([score])))
    return Poses.join(people)


class Peer:
    """As much of a pipeline as an evaluation needs. `size` is the long side that its first network sees."""

    def __init__(self, find: Callable[[Pixels, float], Poses], size: int) -> None:
        self._find, self._size, self.estimator = find, size, SimpleNamespace(description="openvino cpu")

    def __call__(self, bgr: Pixels, stamp: float | None = None) -> Result:
        compiled, started = request.cache_info().misses, time.perf_counter()
        poses = self._find(bgr, self._size / max(bgr.shape))
        if request.cache_info().misses > compiled:
            return self(bgr)
        spent, blank = {"all": 1000 * (time.perf_counter() - started)}, np.zeros(len(poses))
        return Result((bgr.shape[1], len(bgr)), poses, blank, blank, Regions(), blank, spent)


def time_video(pipelines: dict[str, Any]) -> None:
    """They take turns at the whole clip, and the first turn only warms up."""
    frames = [cv2.resize(shot.load().stored()[0], (1920, 1080)) for shot in Video(CLIP)]
    spent = defaultdict(list)
    for _, (name, pipeline) in itertools.product(range(4), pipelines.items()):
        spent[name].append([sum(pipeline(frame, n / 30).milliseconds.values()) for n, frame in enumerate(frames)])
    for name, turns in spent.items():
        print(f"1080p video, {name}: {np.mean(turns[1:]):.1f} ms")


TINYPOSE, RTMDET, YOLO = (MODELS / f"{name}.onnx" for name in ("tinypose", "rtmdet-nano", "yolo11n-pose"))
OURS: dict[str, dict[str, Any]] = {
    **{f"mppose {preset}": {"preset": preset} for preset in ("fast", "balanced", "accurate")},
    "YOLO11n-pose": {"weights": YOLO},
    "TinyPose": {"weights": TINYPOSE},
    "RTMDet-nano and TinyPose": {"weights": TINYPOSE, "detector": RTMDET},
    "RTMDet-nano and TinyPose, accurate": {"weights": TINYPOSE, "detector": RTMDET, "preset": "accurate"},
    "openpose": {"estimator": "openpose"},
}
PEERS = {"scene-1080p": ((yolo, 640), (yolo, 1920), (topdown, 960)), "scene-4k": ((yolo, 2560), (topdown, 1280))}


def ours(names: Iterable[str]) -> dict[str, Any]:
    """New ones for each camera, as a user would have: a pipeline is fastest at the size of its first frame."""
    return {name: PosePipeline(**OURS[name]) for name in names}


def main() -> None:
    labels, scores = read_labels(LABELS), []
    for canvas, sizes in PEERS.items():
        rows = ours(name for name in OURS if "1080p" in canvas or name.startswith(("mppose", "YOLO")))
        rows |= {f"{find.__name__} {size}": Peer(find, size) for find, size in sizes}
        scores += score_pipelines(rows, labels, Canvas(canvas, BACKGROUNDS))
    write_report(scores, OUT)
    print(markdown(scores))
    videos = ours(name for name in OURS if not name.endswith(("fast", "accurate")))
    videos["mppose balanced, tracking off"] = PosePipeline(tracking=False)
    time_video(videos | {"yolo 640": Peer(yolo, 640), "topdown 960": Peer(topdown, 960)})


if __name__ == "__main__":
    main()

"""Accuracy and time beside the peers, all taking turns on the same frames.

Usage: python benchmarks/peers.py LABELS BACKGROUNDS MODELS OUT, where MODELS holds yolo11n-pose.onnx,
rtmdet-nano.onnx and tinypose.onnx.
"""

from __future__ import annotations

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hrpose_core import PosePipeline
from hrpose_core.evaluation.canvas import Canvas
from hrpose_core.evaluation.report import markdown, write_report
from hrpose_core.evaluation.runs import score_pipelines
from hrpose_core.labels import read_labels
from hrpose_core.sources.videos import Video

from peer_models import Peer, topdown, yolo
from timing import CLIP

LABELS, BACKGROUNDS, MODELS, OUT = map(Path, sys.argv[1:])


def time_video(pipelines: dict[str, Any]) -> None:
    """They take turns at the whole clip, and the first turn only warms up."""
    frames = [cv2.resize(shot.load().stored()[0], (1920, 1080)) for shot in Video(CLIP)]
    spent = defaultdict(list)
    for _, (name, pipeline) in itertools.product(range(3), pipelines.items()):
        spent[name].append([sum(pipeline(frame, n / 30).milliseconds.values()) for n, frame in enumerate(frames)])
    for name, turns in spent.items():
        print(f"1080p video, {name}: {np.mean(turns[1:]):.1f} ms")


TINYPOSE, RTMDET, YOLO = (MODELS / f"{name}.onnx" for name in ("tinypose", "rtmdet-nano", "yolo11n-pose"))
OURS: dict[str, dict[str, Any]] = {
    **{f"mppose {preset}": {"preset": preset} for preset in ("fast", "balanced", "accurate")},
    "mppose balanced, multipath": {"weights": "multipath"},
    "YOLO11n-pose": {"weights": YOLO},
    "TinyPose": {"weights": TINYPOSE},
    "RTMDet-nano and TinyPose": {"weights": TINYPOSE, "detector": RTMDET},
    "RTMDet-nano and TinyPose, accurate": {"weights": TINYPOSE, "detector": RTMDET, "preset": "accurate"},
    "openpose": {"estimator": "openpose"},
}
PEERS = {
    "scene-1080p": ((yolo, 640), (yolo, 1920), (topdown, 640), (topdown, 960)),
    "scene-4k": ((yolo, 2560), (topdown, 1280)),
}


def ours(names: Iterable[str]) -> dict[str, Any]:
    """New ones for each camera, as a user would have: a pipeline is fastest at the size of its first frame."""
    return {name: PosePipeline(**OURS[name]) for name in names}


def main() -> None:
    labels, scores = read_labels(LABELS), []
    for canvas, sizes in PEERS.items():
        rows = ours(
            name for name in OURS if "1080p" in canvas or (name.startswith(("mppose", "YOLO")) and "," not in name)
        )
        rows |= {f"{find.__name__} {size}": Peer(find, size, MODELS) for find, size in sizes}
        scores += score_pipelines(rows, labels, Canvas(canvas, BACKGROUNDS))
    write_report(scores, OUT)
    print(markdown(scores))
    videos = ours(name for name in OURS if not name.endswith(("fast", "accurate")))
    videos["mppose balanced, tracking off"] = PosePipeline(tracking=False)
    time_video(videos | {"yolo 640": Peer(yolo, 640, MODELS), "topdown 960": Peer(topdown, 960, MODELS)})


if __name__ == "__main__":
    main()

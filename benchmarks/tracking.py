"""Ids and time on a MOTChallenge sequence: as it is, through a window that pans and jerks, and under a budget.

Usage: python benchmarks/tracking.py VIDEO GT.txt MODELS, where MODELS holds yolo11n-pose.onnx. Needs motmetrics.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import motmetrics
import numpy as np
from scipy.optimize import linear_sum_assignment

from hrpose_core import PosePipeline, Result
from hrpose_core.arrays import GREY, Array, Pixels
from hrpose_core.sources.videos import Video
from hrpose_core.support.heap import keep_freed_memory

from peer_models import Peer, yolo

VIDEO, TRUTH, MODELS = map(Path, sys.argv[1:])
SEEN_JOINT, NO_FIT = 0.3, 9
PEOPLE_CLASSES = (1, 2, 7, 8, 12)


def frames(shaky: bool) -> Iterator[tuple[Pixels, Array]]:
    """Each with where its corner lies in the video's own frame. The jerks are up to 6% of the width."""
    for shot in Video(VIDEO):
        frame, corner = shot.load().stored()[0], np.zeros(2)
        height, width = frame.shape[:2]
        if shaky:
            jerk = np.random.default_rng(shot.id // 23).uniform(-1, 1, 2) * (0.03, 0.018)
            corner = ((jerk + (0.05, 0.011) * np.sin(shot.id / np.array((14, 9)))) * width).round()
            frame = cv2.warpAffine(frame, np.c_[np.eye(2), -corner], (width, height), borderValue=(GREY,) * 3)
        yield frame, corner


def misfit(boxes: Array, joints: Array) -> Array:
    """A pose fits a box (x, y, width, height) if two thirds of it are inside and it starts near the top; else NaN."""
    seen = joints[joints[:, 2] >= min(SEEN_JOINT, joints[:, 2].max()), :2]
    within = (seen - boxes[:, None, :2]) / boxes[:, None, 2:]
    inside = (np.abs(within - 0.5) < 0.6).all(2).mean(1)
    top, aside = np.abs(within[..., 1].min(1) - 0.08), np.abs(within[..., 0].mean(1) - 0.5)
    return np.where((inside >= 2 / 3) & (top < 0.25), (top + aside + 1 - inside) / 1.5, np.nan)


def score(results: list[tuple[Result, Array]]) -> str:
    """People who are under half visible, or who are no pedestrians, count neither way."""
    truth = np.loadtxt(TRUTH, delimiter=",")
    counted = truth[:, 6] == 1
    if truth.shape[1] == 9:  # MOT16 adds a class and a visibility
        people = np.isin(truth[:, 7], PEOPLE_CLASSES)
        truth, counted = truth[people], (counted & (truth[:, 8] >= 0.5))[people]
    events = motmetrics.MOTAccumulator(auto_id=True)
    for number, (result, corner) in enumerate(results, 1):
        here = truth[:, 0] == number
        fits = [misfit(truth[here, 2:6], joints + (*corner, 0)) for joints in result.poses.joints]
        costs, ignored = np.reshape(fits, (len(fits), here.sum())).T, ~counted[here]
        rows, columns = linear_sum_assignment(np.nan_to_num(costs, nan=NO_FIT) + 0.1 * ignored[:, None])
        kept = np.setdiff1d(np.arange(len(fits)), columns[ignored[rows] & (costs[rows, columns] < NO_FIT)])
        events.update(truth[here & counted, 1], result.track_ids[kept], costs[~ignored][:, kept])
    figures = motmetrics.metrics.create().compute(events, metrics=["idf1", "num_switches", "recall", "precision"])
    return ", ".join(f"{name} {value:.3g}" for name, value in figures.iloc[0].items())


def run(name: str, pipeline: Any, shaky: bool = False) -> None:
    rate, results = Video(VIDEO).rate or 30, list[tuple[Result, Array]]()
    for number, (frame, corner) in enumerate(frames(shaky)):
        if not number:
            pipeline.warm_up(frame)
        results.append((pipeline(frame, number / rate), corner))
    spent = [sum(result.milliseconds.values()) for result, _ in results]
    times = f"mean {np.mean(spent):.1f} ms, median {np.median(spent):.1f}, p95 {np.percentile(spent, 95):.1f}"
    print(f"{name}: {times}" + ("" if isinstance(pipeline, Peer) else f"; {score(results)}"), flush=True)


def main() -> None:
    keep_freed_memory()
    run("default", PosePipeline())
    run("yolo 640, without a tracker", Peer(yolo, 640, MODELS))
    run("shaky camera", PosePipeline(), shaky=True)
    run("frame_budget 25", PosePipeline(frame_budget=25))


if __name__ == "__main__":
    main()

"""Runs pipelines, or readers on labelled boxes, over a labelled set."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from tqdm import tqdm

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array
from hrpose_core.errors import InputError
from hrpose_core.estimators.protocols import CropReader
from hrpose_core.estimators.top_down import read_boxes
from hrpose_core.evaluation.average_precision import average_precision
from hrpose_core.evaluation.canvas import Canvas
from hrpose_core.evaluation.pckh import pckh
from hrpose_core.evaluation.recall import people_found, recall_by_height
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.labels import Labels, Photo
from hrpose_core.pipeline import PosePipeline
from hrpose_core.results import Poses
from hrpose_core.sinks.coco_results import Record, to_records


@dataclass(frozen=True)
class Score:
    configuration: str
    canvas: str
    engine: str
    figures: dict[str, float | None]
    """The first is the headline: AP or PCKh."""
    milliseconds: float
    """Mean a frame; a person, on labelled boxes."""
    recall: dict[str, dict[str, float]] = field(default_factory=dict)


def score_pipelines(pipelines: Mapping[str, PosePipeline], labels: Labels, canvas: Canvas) -> list[Score]:
    """The pipelines take turns on each frame, so that a machine's changing load slows them alike."""
    records: dict[str, list[Record]] = defaultdict(list)
    found, milliseconds = defaultdict(list), defaultdict[str, list[float]](list)
    for photo in _progress(labels.photos, canvas.name):
        frame, corner = canvas.place(photo)
        for name, pipeline in pipelines.items():
            if not milliseconds[name]:  # the first frame prepares the engines, which belongs to start-up
                pipeline.warm_up(frame)
            result = pipeline(frame)
            poses = replace(result.poses, joints=result.poses.joints - (*corner, 0))
            regions = replace(result.regions, boxes=result.regions.boxes - np.tile(corner, 2))
            records[name] += to_records(photo.id, poses)
            found[name].append(people_found(photo, regions, poses))
            milliseconds[name].append(sum(result.milliseconds.values()))
    return [
        Score(
            name,
            canvas.name,
            pipeline.estimator.description,
            average_precision(labels, records[name]),
            float(np.mean(milliseconds[name])),
            recall_by_height(np.concatenate(found[name])),
        )
        for name, pipeline in pipelines.items()
    ]


def score_reader(
    name: str, reader: CropReader, labels: Labels, flip_test: bool, head_sizes: Array | None = None
) -> Score:
    """The reader alone, on the labels' own boxes: PCKh if there are `head_sizes`, or else AP."""
    skeleton = getattr(reader, "skeleton", COCO)
    if head_sizes is None and skeleton != labels.skeleton:
        raise InputError(f"the weights have the {skeleton.name} skeleton, and the labels {labels.skeleton.name}")
    photos = [photo for photo in labels.photos if photo.posed.any()]
    if not photos:
        raise InputError("the labels have no person with joints")
    readings, seconds = [], 0.0
    for photo in _progress(photos, "labelled boxes"):
        frame, started = HostFrame(cv2.resize(photo.read(), photo.size)), time.perf_counter()
        readings.append(read_boxes(reader, frame, photo.boxes[photo.posed], flip_test, skeleton))
        seconds += time.perf_counter() - started
    if head_sizes is None:
        records = [
            record for photo, poses in zip(photos, readings, strict=True) for record in to_records(photo.id, poses)
        ]
        figures = average_precision(labels, records)
    else:
        figures = pckh(labels, Poses.join(readings), skeleton, head_sizes)
    return Score(name, "labelled boxes", reader.description, figures, 1000 * seconds / sum(map(len, readings)))


def _progress(photos: list[Photo], title: str) -> Iterable[Photo]:
    return tqdm(photos, title, unit="photo", leave=False, mininterval=1)

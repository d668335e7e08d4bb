"""What differs between training MPPose and training the scout: samples, loss and validation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import Tensor

from hrpose_core.estimators.mppose import MPPoseReader
from hrpose_core.estimators.scout import ScoutGlance
from hrpose_core.evaluation.average_precision import average_precision
from hrpose_core.evaluation.runs import score_reader
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.imaging.geometry import xywh
from hrpose_core.labels import Labels
from hrpose_core.networks.architectures import Architecture, MPPoseArchitecture
from hrpose_core.settings import Settings
from hrpose_core.training.pose_loss import pose_loss
from hrpose_core.training.pose_samples import PoseSamples
from hrpose_core.training.recipe import Recipe
from hrpose_core.training.scout_loss import scout_loss
from hrpose_core.training.scout_samples import ScoutSamples


@dataclass(frozen=True)
class Task:
    samples: PoseSamples | ScoutSamples
    loss: Callable[[Any, dict[str, Tensor]], tuple[Tensor, dict[str, Tensor]]]
    validate: Callable[[Path, Labels, str], float]
    """AP of a weights file on a device, through the code that users run."""


def build_task(architecture: Architecture, labels: Labels, recipe: Recipe) -> Task:
    if isinstance(architecture, MPPoseArchitecture):
        return Task(PoseSamples(labels, architecture, recipe), pose_loss, _pose_ap)
    return Task(ScoutSamples(labels, recipe), scout_loss, _box_ap)


def _settings(device: str, **others: Any) -> Settings:
    """An engine sets torch's threads for the whole process, so it is given those that training has."""
    return Settings(engine="torch", device=device, threads=torch.get_num_threads(), **others)


def _pose_ap(weights: Path, labels: Labels, device: str) -> float:
    reader = MPPoseReader(_settings(device, weights=str(weights)))
    return score_reader("", reader, labels, flip_test=False).figures["AP"] or 0.0


def _box_ap(weights: Path, labels: Labels, device: str) -> float:
    settings = _settings(device, scout_weights=str(weights), box_threshold=0.1)
    scout = ScoutGlance(settings)
    records = []
    for photo in labels.photos:
        regions = scout(HostFrame(cv2.resize(photo.read(), photo.size)), settings).regions
        records += [
            {"image_id": photo.id, "category_id": 1, "bbox": xywh(box), "score": score}
            for box, score in zip(regions.boxes, regions.scores, strict=True)
        ]
    return average_precision(labels, records, "bbox")["AP"] or 0.0

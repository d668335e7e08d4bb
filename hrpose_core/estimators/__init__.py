"""Estimators pair a glance with a reader."""

from __future__ import annotations

from hrpose_core.errors import SettingsError, WeightsError
from hrpose_core.estimators.mppose import MPPoseReader
from hrpose_core.estimators.openpose import OpenPose
from hrpose_core.estimators.protocols import CropReader, Estimator
from hrpose_core.estimators.top_down import TopDown
from hrpose_core.settings import Settings
from hrpose_core.skeleton import COCO


def build_estimator(settings: Settings, own: Estimator | CropReader | None = None) -> Estimator:
    if isinstance(own, Estimator):
        return own
    if isinstance(own, CropReader):
        return TopDown(own, settings)
    if own is not None:
        raise SettingsError(f"estimator must be a name, an Estimator or a CropReader, not {type(own).__name__}")
    if settings.estimator == "openpose":
        return OpenPose(settings)
    reader = build_reader(settings)
    if isinstance(reader, MPPoseReader) and reader.skeleton != COCO:
        raise WeightsError(
            f"{settings.weights} has the {reader.skeleton.name} skeleton, which serves training and evaluation only; "
            f"the pipeline and its topics need {COCO.name}"
        )
    return TopDown(reader, settings)


def build_reader(settings: Settings) -> CropReader:
    if settings.estimator == "mppose":
        return MPPoseReader(settings)
    if settings.estimator == "onnx":
        from hrpose_core.estimators.onnx import OnnxReader

        return OnnxReader(settings)
    raise SettingsError(f"estimator {settings.estimator} does not read labelled boxes; mppose and onnx do")

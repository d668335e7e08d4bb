"""Estimators pair a glance with a reader."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.errors import SettingsError, WeightsError
from hrpose_core.estimators.box_glance import BoxGlance
from hrpose_core.estimators.mppose import MPPoseReader
from hrpose_core.estimators.openpose import OpenPose
from hrpose_core.estimators.plugins import CONTRACT, load_plugin
from hrpose_core.estimators.protocols import CropReader, Estimator
from hrpose_core.estimators.scout import ScoutGlance
from hrpose_core.estimators.top_down import TopDown
from hrpose_core.settings import Settings

if TYPE_CHECKING:
    from hrpose_core.onnx_models.detections import Layout
    from hrpose_core.onnx_models.model_file import ModelFile


def build_estimator(settings: Settings, own: object = None) -> Estimator:
    """`own` is a user's object, in place of the class that `settings.estimator` names."""
    if settings.is_plugin:
        own = load_plugin(settings) if own is None else own
        return own if isinstance(own, Estimator) else TopDown(_as_reader(own), _glancer(settings), settings)
    if settings.estimator == "openpose":
        return OpenPose(settings)
    if settings.estimator == "onnx":
        return _onnx_estimator(settings)
    reader = MPPoseReader(settings)
    if reader.skeleton != COCO:
        raise WeightsError(
            f"{settings.weights} has the {reader.skeleton.name} skeleton, which serves training and evaluation only; "
            f"the pipeline and its topics need {COCO.name}"
        )
    return TopDown(reader, _glancer(settings), settings)


def build_reader(settings: Settings) -> CropReader:
    """The top-down model alone."""
    if settings.is_plugin:
        return _as_reader(load_plugin(settings))
    if settings.estimator == "mppose":
        return MPPoseReader(settings)
    if settings.estimator == "onnx":
        from hrpose_core.estimators.onnx import OnnxReader

        model, one_stage_layout = _pose_model(settings)
        if not one_stage_layout:
            return OnnxReader(model, settings)
    raise SettingsError(f"{settings.weights or settings.estimator} does not read labelled boxes; top-down models do")


def _onnx_estimator(settings: Settings) -> Estimator:
    from hrpose_core.estimators.one_stage import OneStage
    from hrpose_core.estimators.onnx import OnnxReader

    model, one_stage_layout = _pose_model(settings)
    if one_stage_layout:
        return OneStage(model, one_stage_layout, _glancer(settings), settings)
    return TopDown(OnnxReader(model, settings), _glancer(settings), settings)


def _pose_model(settings: Settings) -> tuple[ModelFile, Layout | None]:
    """The model in `weights` and, if it is a one-stage model, the layout of its outputs."""
    from hrpose_core.onnx_models.detections import detection_layout
    from hrpose_core.onnx_models.model_file import ModelFile

    if not settings.weights:
        raise SettingsError("estimator onnx needs weights: a pose model's ONNX file or zip, or a downloaded one's name")
    model = ModelFile(settings.weights)
    layout = detection_layout(model)
    return model, layout if layout and layout.has_joints else None


def _glancer(settings: Settings) -> BoxGlance:
    if not settings.detector:
        return ScoutGlance(settings)
    from hrpose_core.estimators.detector import open_detector

    return open_detector(settings)


def _as_reader(own: object) -> CropReader:
    if not isinstance(own, CropReader):
        raise SettingsError(
            f"estimator must be a name, an Estimator or a CropReader, not {type(own).__name__}: {CONTRACT}"
        )
    return own

"""The output layouts of person detectors and one-stage pose models. All coordinates are pixels of the input."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hrpose_core.anatomy.skeleton import COCO
from hrpose_core.arrays import Array, Size
from hrpose_core.engines.protocols import Normalisation, Outputs
from hrpose_core.imaging import geometry
from hrpose_core.onnx_models.model_file import ModelFile
from hrpose_core.onnx_models.normalisations import IMAGENET, NONE, UNIT

JOINTS = len(COCO.joints)
STRIDES = (8, 16, 32)
PERSON = 0
"""The class of people, in COCO and in detectors of people alone."""

DETECTORS_TAKEN = (
    "a detector gives YOLO's [4 + classes, cells] or [n, 6], YOLOX's [cells, 5 + classes], "
    "MMDeploy's [n, 5] and [n] or [n, 4] and [n, classes], or [h, w, 5] for each stride"
)
ONE_STAGE_TAKEN = "YOLO-pose's [56, cells] or [n, 57], or RTMO's [n, 5] and [n, 17, 3]"


class Detections(NamedTuple):
    boxes: Array
    """[n, 4]"""
    scores: Array
    """[n]: the confidence that a person is there."""
    joints: Array | None = None
    """[n, 17, 3]: x, y and a score, with pixel p covering p to p + 1."""


@dataclass(frozen=True)
class Layout:
    name: str
    decode: Callable[[Outputs, Size, float], Detections]
    """Given the outputs, the input's size, and the least score to keep."""
    normalisation: Normalisation
    has_joints: bool = False
    convolutional: bool = False
    """Its outputs are plain maps, so it takes any size whatever its file declares."""
    float32: bool = False
    """Its last layers mix pixel positions into matrix products, which 16 bits would round."""


def detection_layout(model: ModelFile) -> Layout | None:
    """The first layout that fits the shapes of the outputs."""
    shapes = sorted(model.output_shapes, key=len)
    ranks, cells = [len(shape) for shape in shapes], len(_cells(model.size))
    # MMDetection's YOLOX and RTMDet give the same outputs. YOLOX starts by rearranging pixels, which it takes unscaled.
    mmdetection = (NONE if model.first_layers() - {"Convert"} else IMAGENET).in_bgr()
    if ranks == [2]:
        rows, columns = shapes[0]
        if columns in (cells, len(_cells(model.size, (*STRIDES, 64)))) and 5 <= rows < columns:
            return Layout("YOLO", _yolo, UNIT, has_joints=rows == 5 + 3 * JOINTS)
        if rows == cells and columns >= 6:
            return Layout("YOLOX", _yolox, NONE.in_bgr())
        if rows == 3 * cells and columns >= 6:
            return Layout("YOLOv5", _yolov5, UNIT)
        if columns in (6, 6 + 3 * JOINTS):
            return Layout("YOLO, end to end", _yolo_end_to_end, UNIT, has_joints=columns > 6)
    if ranks == [1, 2] and shapes[1][1] == 5:
        return Layout("MMDeploy, with NMS", _boxes_and_labels, mmdetection)
    if ranks == [2, 2] and shapes[0][0] == shapes[1][0] >= cells and 4 in (shapes[0][1], shapes[1][1]):
        return Layout("MMDeploy, without NMS", _boxes_and_classes, mmdetection)
    if ranks == [2, 3] and shapes[0][1] == 5 and shapes[1][1:] == (JOINTS, 3):
        return Layout("RTMO", _rtmo, NONE.in_bgr(), has_joints=True, float32=True)
    if set(ranks) == {3} and all(shape[2] == 5 and model.size[1] % shape[0] == 0 for shape in shapes):
        return Layout("RTMDet, by stride", _maps_by_stride, mmdetection, convolutional=True)
    return None


def _cells(size: Size, strides: tuple[int, ...] = STRIDES) -> Array:
    """[cells, 3]: the column, the row and the stride of each cell of a feature pyramid, in the order of the outputs."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((math.ceil(size[1] / stride), math.ceil(size[0] / stride))).reshape(2, -1)
        levels.append(np.c_[columns, rows, np.full(len(rows), stride)])
    return np.concatenate(levels)


def _joints(columns: Array) -> Array | None:
    return columns.reshape(-1, JOINTS, 3) if columns.shape[1] == 3 * JOINTS else None


def _yolo(outputs: Outputs, size: Size, min_score: float) -> Detections:
    """Each cell has a centre, a width and a height, a score for each class, and then any joints."""
    rows = outputs[0][:, outputs[0][4 + PERSON] >= min_score].T
    return Detections(geometry.box_at(rows[:, :2], rows[:, 2:4]), rows[:, 4 + PERSON], _joints(rows[:, 5:]))


def _yolo_end_to_end(outputs: Outputs, size: Size, min_score: float) -> Detections:
    """Each row has two corners, a score, a class, and then any joints."""
    rows = outputs[0][(outputs[0][:, 4] >= min_score) & (outputs[0][:, 5] == PERSON)]
    return Detections(rows[:, :4], rows[:, 4], _joints(rows[:, 6:]))


def _yolov5(outputs: Outputs, size: Size, min_score: float) -> Detections:
    """Each row has a centre, a width and a height, the score of any object, and that of each class."""
    scores = outputs[0][:, 4] * outputs[0][:, 5 + PERSON]
    rows = outputs[0][scores >= min_score]
    return Detections(geometry.box_at(rows[:, :2], rows[:, 2:4]), scores[scores >= min_score])


def _yolox(outputs: Outputs, size: Size, min_score: float) -> Detections:
    """As YOLOv5's; but unless exported with decoding, a centre is in cells from its own, and sides are logarithms."""
    rows = outputs[0][:, : 6 + PERSON].copy()
    if np.median(rows[:, 0]) < size[0] / 4:  # decoded centres would be spread over the width
        cells = _cells(size)
        rows[:, :2] = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
        rows[:, 2:4] = np.exp(rows[:, 2:4].clip(max=10)) * cells[:, 2:]
    return _yolov5((rows,), size, min_score)


def _boxes_and_labels(outputs: Outputs, size: Size, min_score: float) -> Detections:
    labels, rows = sorted(outputs, key=np.ndim)
    rows = rows[(rows[:, 4] >= min_score) & (labels == PERSON)]
    return Detections(rows[:, :4], rows[:, 4])


def _boxes_and_classes(outputs: Outputs, size: Size, min_score: float) -> Detections:
    boxes, classes = outputs if outputs[0].shape[1] == 4 else outputs[::-1]
    sure = classes[:, PERSON] >= min_score
    return Detections(boxes[sure], classes[sure, PERSON])


def _rtmo(outputs: Outputs, size: Size, min_score: float) -> Detections:
    rows, joints = sorted(outputs, key=np.ndim)
    sure = rows[:, 4] >= min_score
    return Detections(rows[sure, :4], rows[sure, 4], joints[sure])


def _maps_by_stride(outputs: Outputs, size: Size, min_score: float) -> Detections:
    """Each cell has a logit, and the distances from its top left corner to a box's left, top, right and bottom."""
    boxes, scores = [], []
    for level in outputs:
        y, x = np.nonzero(level[..., 0] >= np.log(min_score / (1 - min_score)))
        boxes.append(geometry.grown(np.c_[x, y, x, y] * (size[1] // len(level)), level[y, x, 1:]))
        scores.append(1 / (1 + np.exp(-level[y, x, 0])))
    return Detections(np.concatenate(boxes), np.concatenate(scores))

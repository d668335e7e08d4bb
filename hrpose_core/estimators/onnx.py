"""A user's top-down ONNX model as a crop reader. Its input size and kind of output come from the file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.openvino_models import read_file
from hrpose_core.engines.protocols import GraphFile, Outputs
from hrpose_core.errors import SettingsError, WeightsError
from hrpose_core.estimators.peaks import refine
from hrpose_core.results import Poses
from hrpose_core.settings import Settings
from hrpose_core.skeleton import COCO
from hrpose_core.weights.locations import given_file

_JOINTS = len(COCO.joints)
_SKELETON_SIZES = (_JOINTS, 26, 133)  # Halpe and COCO-WholeBody begin with COCO's joints
_NORMALISATIONS = {  # mean and spread, of red, green and blue
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "unit": ((0.0, 0.0, 0.0), (255.0, 255.0, 255.0)),
    "none": ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
}
_FOUND = 0.2


class OnnxReader:
    device = "cpu"

    def __init__(self, settings: Settings) -> None:
        if not settings.weights:
            raise SettingsError("estimator onnx needs weights: the path of a top-down pose model in ONNX format")
        path = given_file(settings.weights)
        model = read_file(path)
        self.size = _input_size(model, path)
        normalisation = settings.normalisation
        if normalisation == "auto":
            normalisation = "none" if _scales_its_input(model) else "imagenet"
        rgb = settings.channel_order == "rgb"
        mean, spread = (values if rgb else values[::-1] for values in _NORMALISATIONS[normalisation])
        self._engine = open_engine(GraphFile(path, rgb, mean, spread), settings, self.size)
        self._centred = settings.heatmap_origin == "centre"

        (example,) = self._engine([np.zeros((self.size[1], self.size[0], 3), np.uint8)])
        self._outputs = _pose_outputs(example, [min(output.names, default="") for output in model.outputs], self.size)
        if not self._outputs:
            shapes = ", ".join(str(list(output.shape)) for output in example)
            raise WeightsError(
                f"{path} gives {shapes}; a pose model gives heatmaps [{_JOINTS}, h, w] "
                f"or SimCC bins [{_JOINTS}, x] and [{_JOINTS}, y] for COCO's joints"
            )
        kind = "heatmaps" if len(self._outputs) == 1 else "SimCC"
        self.description = f"{path.name} ({kind}, normalisation {normalisation}) on {self._engine.description}"

    def __call__(self, crops: Sequence[Pixels]) -> Poses:
        answers = self._engine(crops)
        outputs = [np.stack([answer[index][:_JOINTS] for answer in answers]) for index in self._outputs]
        xy, scores = self._from_heatmaps(*outputs) if len(outputs) == 1 else self._from_bins(*outputs)
        scores = scores.clip(0, 1)
        found = scores >= np.minimum(_FOUND, scores.max(1, keepdims=True))
        return Poses(np.dstack((xy, scores)), (scores * found).sum(1) / found.sum(1).clip(1))

    def _from_heatmaps(self, maps: Array) -> tuple[Array, Array]:
        people, _, height, width = maps.shape
        maps = maps.reshape(-1, height, width)
        layer = np.arange(len(maps))
        row, column = np.divmod(maps.reshape(len(maps), -1).argmax(1), width)
        stride = np.divide(self.size, (width, height))
        xy = refine(maps, layer, row, column) * stride + self._centred * (stride - 1) / 2
        return xy.reshape(people, _JOINTS, 2), maps[layer, row, column].reshape(people, _JOINTS)

    def _from_bins(self, x: Array, y: Array) -> tuple[Array, Array]:
        """As mmpose's SimCC codec: bin i lies at pixel i / split ratio, and the lesser peak is the score."""
        split_ratio = x.shape[-1] / self.size[0]
        return np.dstack((x.argmax(-1), y.argmax(-1))) / split_ratio, np.minimum(x.max(-1), y.max(-1))


def _input_size(model: Any, path: Path) -> Size:
    shape = [side.get_length() if side.is_static else None for side in model.inputs[0].partial_shape]
    if len(model.inputs) != 1 or len(shape) != 4 or shape[1] != 3 or None in shape[2:]:
        shapes = ", ".join(str(each.partial_shape) for each in model.inputs)
        raise WeightsError(f"{path} takes {shapes}; a pose model takes one image [n, 3, height, width] of a fixed size")
    return shape[3], shape[2]  # type: ignore[return-value]


def _scales_its_input(model: Any) -> bool:
    """Whether arithmetic comes before the first convolution."""
    node = model.inputs[0].node
    while users := [port.get_node() for port in node.output(0).get_target_inputs()]:
        node = next((user for user in users if user.get_type_name() != "ShapeOf"), users[0])
        if node.get_type_name() in ("Add", "Subtract", "Multiply", "Divide"):
            return True
        if "Convolution" in node.get_type_name() or node.get_type_name() == "MatMul":
            break
    return False


def _pose_outputs(example: Outputs, names: list[str], size: Size) -> list[int]:
    """The indices of the x and y bins, or of the heatmaps; none if the model has neither."""
    by_joint = [index for index, output in enumerate(example) if output.ndim > 1 and len(output) in _SKELETON_SIZES]
    bins = [index for index in by_joint if example[index].ndim == 2]
    if len(bins) == 2:
        if names[bins[0]].endswith("y"):  # with a square input, only the names can tell
            bins.reverse()
        for x, y in (bins, bins[::-1]):
            if example[x].shape[1] * size[1] == example[y].shape[1] * size[0]:
                return [x, y]
    return [index for index in by_joint if example[index].ndim == 3][-1:]

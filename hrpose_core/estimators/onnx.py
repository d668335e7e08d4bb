"""A user's top-down ONNX model as a crop reader. Its input size and kind of output come from the file."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hrpose_core.arrays import Array, Image
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import Normalisation
from hrpose_core.errors import WeightsError
from hrpose_core.estimators.mppose import mppose_poses
from hrpose_core.estimators.peaks import refine
from hrpose_core.onnx_models.detections import JOINTS, ONE_STAGE_TAKEN
from hrpose_core.onnx_models.heatmap_origin import has_corner_origin
from hrpose_core.onnx_models.model_file import ModelFile
from hrpose_core.onnx_models.normalisations import BY_NAME, IMAGENET, NONE
from hrpose_core.results import Poses
from hrpose_core.settings import Settings

_SKELETON_SIZES = (JOINTS, 26, 133)  # Halpe and COCO-WholeBody begin with COCO's joints
_OWN_OUTPUTS = ["joints", "joint_scores", "score"]
_KINDS = {1: "heatmaps", 2: "SimCC", 3: "MPPose"}
"""The kind of model, by the number of its outputs that are read."""
_FOUND = 0.2


class OnnxReader:
    def __init__(self, model: ModelFile, settings: Settings) -> None:
        self._outputs = _pose_outputs(model)
        if not self._outputs:
            raise model.refusal(
                f"a pose model gives heatmaps [{JOINTS}, h, w], SimCC bins [{JOINTS}, x] and [{JOINTS}, y], "
                f"{ONE_STAGE_TAKEN}, all for COCO's joints; a detector goes in the setting detector"
            )
        if not (model.fixed_size or model.instructions.size):
            raise WeightsError(f"{model.path} takes any size; a top-down model must take images of a fixed size")
        self.size, self.device, self._kind = model.size, settings.device, _KINDS[len(self._outputs)]
        is_own = self._kind == "MPPose"
        normalisation = Normalisation() if is_own else _normalisation(model, settings)
        self._engine = open_engine(model.graph(normalisation, float32=is_own), settings, self.size)
        kind, self._centred = f"{self._kind}, normalisation {normalisation.name}", True
        if self._kind == "heatmaps":
            origin = settings.heatmap_origin if settings.heatmap_origin != "auto" else model.instructions.heatmap_origin
            if origin is None:
                stride = self.size[0] / model.output_shapes[self._outputs[0]][2]
                is_corner = has_corner_origin(lambda crops: self(crops).joints, self.size, stride)
                origin = "corner" if is_corner else "centre"
            kind, self._centred = f"{kind}, origin {origin}", origin == "centre"
        self.description = f"{model.path.name} ({kind}) on {self._engine.description}"

    def __call__(self, crops: Sequence[Image]) -> Poses:
        answers = self._engine(crops)
        outputs = [np.stack([answer[index][:JOINTS] for answer in answers]) for index in self._outputs]
        if self._kind == "MPPose":
            return mppose_poses(*outputs)
        xy, scores = self._from_heatmaps(*outputs) if self._kind == "heatmaps" else self._from_bins(*outputs)
        scores = scores.clip(0, 1)
        found = scores >= np.minimum(_FOUND, scores.max(1, keepdims=True))
        return Poses(np.dstack((xy, scores)), (scores * found).sum(1) / found.sum(1).clip(1))

    def _from_heatmaps(self, maps: Array) -> tuple[Array, Array]:
        people, _, height, width = maps.shape
        maps = maps.reshape(-1, height, width)
        layer = np.arange(len(maps))
        row, column = np.divmod(maps.reshape(len(maps), -1).argmax(1), width)
        stride = np.divide(self.size, (width, height))
        xy = refine(maps, layer, row, column) * stride
        if self._centred:
            xy += (stride - 1) / 2
        return xy.reshape(people, JOINTS, 2), maps[layer, row, column].reshape(people, JOINTS)

    def _from_bins(self, x: Array, y: Array) -> tuple[Array, Array]:
        """As mmpose's SimCC codec: bin i lies at pixel i / split ratio, and the lesser peak is the score."""
        split_ratio = x.shape[-1] / self.size[0]
        return np.dstack((x.argmax(-1), y.argmax(-1))) / split_ratio, np.minimum(x.max(-1), y.max(-1))


def _normalisation(model: ModelFile, settings: Settings) -> Normalisation:
    """The user's settings win over the publisher's JSON, and that over what the graph suggests."""
    guess = model.instructions.normalisation or (NONE if model.scales_its_input() else IMAGENET)
    chosen = BY_NAME.get(settings.normalisation, guess)
    return chosen if guess.rgb and settings.channel_order == "rgb" else chosen.in_bgr()


def _pose_outputs(model: ModelFile) -> list[int]:
    """The indices of MPPose's three outputs, of the x and y bins, or of the heatmaps; none if it has none of these."""
    shapes, (width, height) = model.output_shapes, model.size
    if model.output_names == _OWN_OUTPUTS and shapes[0] == (JOINTS, 2):
        return [0, 1, 2]
    by_joint = [index for index, shape in enumerate(shapes) if len(shape) > 1 and shape[0] in _SKELETON_SIZES]
    bins = [index for index in by_joint if len(shapes[index]) == 2]
    if len(bins) == 2:
        if model.output_names[bins[0]].endswith("y"):  # with a square input, only the names can tell
            bins.reverse()
        for x, y in (bins, bins[::-1]):
            if shapes[x][1] * height == shapes[y][1] * width:
                return [x, y]
    return [index for index in by_joint if len(shapes[index]) == 3][-1:]

"""An ONNX file or a publisher's zip, opened far enough to tell what it takes and gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from hrpose_core.arrays import Size
from hrpose_core.engines.openvino_models import core, read_file
from hrpose_core.engines.protocols import GraphFile, Normalisation
from hrpose_core.errors import WeightsError, first_line
from hrpose_core.onnx_models.archives import unpack
from hrpose_core.weights.locations import onnx_file

Shape = tuple[int, ...]
USUAL_SIZE = (640, 640)


class ModelFile:
    def __init__(self, name: str) -> None:
        self.path = onnx_file(name)
        self._content, self.instructions = unpack(self.path)
        self._model = read_file(self.path, self._content)
        sides = [_sides(each.partial_shape) for each in self._model.inputs]
        if len(sides) != 1 or len(sides[0]) != 4 or 3 not in sides[0][1::2] or sides[0][0] not in (None, 1):
            shapes = ", ".join(str(each.partial_shape) for each in self._model.inputs)
            raise WeightsError(f"{self.path} takes {shapes}; hrpose gives a model one image, [1 or n, 3, h, w]")
        self._channels_last = sides[0][1] != 3
        self._takes_batches = sides[0][0] is None
        height, width = sides[0][1:3] if self._channels_last else sides[0][2:]
        self.fixed_size: Size | None = (width, height) if width and height else None
        self.size = self.fixed_size or self.instructions.size or USUAL_SIZE
        """An input size that it works at."""
        self.output_names = [min(output.names, default="") for output in self._model.outputs]
        self.output_shapes = self._output_shapes()
        """For one image of `size`, without the batch axis."""

    def graph(self, normalisation: Normalisation, float32: bool = False) -> GraphFile:
        return GraphFile(
            self.path,
            normalisation,
            content=self._content,
            channels_last=self._channels_last,
            takes_batches=self._takes_batches,
            float32=float32,
        )

    def refusal(self, taken: str) -> WeightsError:
        shapes = ", ".join(str(list(shape)) for shape in self.output_shapes)
        return WeightsError(f"{self.path} gives {shapes} after its first axis, which must be the batch; {taken}")

    def first_layers(self) -> set[str]:
        """The kinds of operation between the input and the first convolution."""
        node, kinds = self._model.inputs[0].node, set()
        while users := [port.get_node() for port in node.output(0).get_target_inputs()]:
            node = next((user for user in users if user.get_type_name() != "ShapeOf"), users[0])
            if "Convolution" in node.get_type_name() or node.get_type_name() == "MatMul":
                break
            kinds.add(node.get_type_name())
        return kinds

    def scales_its_input(self) -> bool:
        return bool(self.first_layers() & {"Add", "Subtract", "Multiply", "Divide"})

    def _output_shapes(self) -> list[Shape]:
        width, height = self.size
        shape, model = [1, height, width, 3] if self._channels_last else [1, 3, height, width], self._model.clone()
        try:
            model.reshape(shape)
            if all(output.partial_shape.is_static for output in model.outputs):
                return [tuple(output.shape)[1:] for output in model.outputs]
            blank = np.zeros(shape, model.inputs[0].element_type.to_dtype())  # what follows NMS has to be run
            return [output.shape[1:] for output in core.compile_model(model, "CPU")(blank).values()]
        except RuntimeError as error:
            raise WeightsError(f"{self.path} does not run at {width} x {height} ({first_line(error)})") from error


def _sides(shape: Any) -> list[int | None]:
    return [side.get_length() if side.is_static else None for side in shape] if shape.rank.is_static else []

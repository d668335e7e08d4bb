"""Small ONNX graphs in the layouts of published models, whose right answers are known."""

import json
import warnings
import zipfile

import torch
from torch import nn


def export(path, forward, size, names, parts=None, free_axes=(0,)):
    model = nn.Module()
    model.parts, model.forward = parts, forward
    axes = {"input": {axis: f"free{axis}" for axis in free_axes}}
    example = (torch.zeros(1, 3, size[1], size[0]),)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model.eval(), example, path, input_names=["input"], output_names=names, dynamic_axes=axes, dynamo=False
        )
    return str(path)


def sdk_archive(path, model, transforms, codec=None):
    """A zip with the folders and the JSON of MMPose's `onnx_sdk` archives."""
    tasks = [{"module": "Transform", "transforms": transforms}, {"module": "Net"}, {"params": {"type": codec}}]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(model, "20230831/rtmpose_onnx/model/end2end.onnx")
        archive.writestr("20230831/rtmpose_onnx/model/pipeline.json", json.dumps({"pipeline": {"tasks": tasks}}))
        archive.writestr("__MACOSX/20230831/._end2end.onnx", "")
    return str(path)

"""Write MPPose or the scout as ONNX, after checking that it agrees with torch."""

from __future__ import annotations

import argparse

from hrpose_core.networks.architectures import ARCHITECTURES, MPPoseArchitecture
from hrpose_core.support.files import prepare_outputs, write_atomically
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import own_weights
from hrpose_ros.cli.flags import path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", choices=list(ARCHITECTURES))
    parser.add_argument("--out", type=path, required=True, metavar="FILE.onnx")
    parser.add_argument("--weights", default="", help="default: the bundled ones")


def execute(arguments: argparse.Namespace) -> None:
    from hrpose_core.engines.openvino_models import core
    from hrpose_core.networks.export import check_agreement, to_onnx
    from hrpose_core.weights.storage import load_graph

    weights, kind = own_weights(arguments.network, arguments.weights), ARCHITECTURES[arguments.network]
    prepare_outputs([weights], [arguments.out])
    architecture, graph = read_architecture(weights, kind), load_graph(weights, kind, int8=False)
    size = (architecture.width, architecture.height) if isinstance(architecture, MPPoseArchitecture) else None
    onnx = to_onnx(graph, size)
    model = core.compile_model(core.read_model(onnx), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    difference = check_agreement(
        "the export", lambda image: [output[0] for output in model(image[None].astype("f4")).values()], graph, size
    )
    write_atomically(arguments.out, onnx)
    print(f"{arguments.out} differs from torch by {difference:.1e} of its answers' size")

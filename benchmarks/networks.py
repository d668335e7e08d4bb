"""Each bundled network's time and rate, beside the highest int8 rate that this processor reaches in the same runtime.

Usage: python benchmarks/networks.py
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hrpose_core.arrays import Size
from hrpose_core.engines import open_engine
from hrpose_core.engines.openvino_engine import BATCH
from hrpose_core.engines.protocols import TorchGraph
from hrpose_core.estimators.own_graphs import own_graph
from hrpose_core.networks.architectures import MPPoseArchitecture, ScoutArchitecture
from hrpose_core.networks.cost import count_multiply_adds
from hrpose_core.networks.quantisation import quantise
from hrpose_core.settings import Settings
from hrpose_core.weights.locations import own_weights
from hrpose_core.weights.storage import load_weights

from timing import milliseconds

SETTINGS = Settings()


class Dense(nn.Sequential):
    """Wide 3 x 3 convolutions, which keep a processor's multipliers as busy as anything does."""

    def __init__(self) -> None:
        convolutions = (nn.Conv2d(inputs, 256, 3, padding=1) for inputs in (3, *[256] * 8))
        super().__init__(*(layer for convolution in convolutions for layer in (convolution, nn.ReLU())))


class DenseGraph(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = quantise(Dense().requires_grad_(False), {str(2 * n): torch.tensor((0, 255.0)) for n in range(9)})

    def forward(self, bgr: Tensor) -> Tensor:
        return self.layers(bgr.permute(0, 3, 1, 2).float()).mean((2, 3))


def report(name: str, graph: TorchGraph, network: nn.Module, size: Size, counts: tuple[int, ...] = ()) -> None:
    """With `counts`, for so many crops at once; without, for one glance."""
    engine = open_engine(graph, SETTINGS, size if counts else None, glances=not counts)
    image = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    for count in counts or (1,):
        work = count * count_multiply_adds(network, size) / 1e9
        spent = milliseconds(engine, [image] * count, repeats=50)
        print(f"{name}, {count} of {size}: {work:.2f} GMAC, {spent:.1f} ms, {1000 * work / spent:.0f} GMAC/s")


def main() -> None:
    cores = SETTINGS.usable_threads
    report(f"peak of {cores} cores", TorchGraph(Path(__file__), lambda _: DenseGraph()), Dense(), (48, 48))
    path = own_weights("scout", "")
    for size in ((960, 544), (384, 224)):
        report("scout", own_graph(path, ScoutArchitecture), load_weights(path, ScoutArchitecture)[0], size)
    path = own_weights("mppose", "")
    network = load_weights(path, MPPoseArchitecture)[0]
    assert isinstance(network.architecture, MPPoseArchitecture)
    for size in network.architecture.sizes:
        report("mppose", own_graph(path, MPPoseArchitecture), network, size, (1, cores, cores * BATCH))


if __name__ == "__main__":
    main()

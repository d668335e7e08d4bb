"""The project's own networks, as an engine takes them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from hrpose_core.engines.protocols import TorchGraph
from hrpose_core.networks.architectures import Architecture

if TYPE_CHECKING:
    from torch import nn


def own_graph(path: Path, kind: type[Architecture]) -> TorchGraph:
    def build(int8: bool) -> nn.Module:
        from hrpose_core.weights.storage import load_graph  # imports torch, which a cached graph does without

        return load_graph(path, kind, int8)

    return TorchGraph(path, build)

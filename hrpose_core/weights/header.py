"""The header of a weights file: its format version and its network's architecture. Needs no torch."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open

from hrpose_core.errors import WeightsError, first_line
from hrpose_core.networks.architectures import Architecture

FORMAT_VERSION = 3
"""Format 2 has int8 ranges by convolution, not by channel.

Format 1 also lacks `backbone` and `least_height`, whose defaults describe its networks.
"""
A = TypeVar("A", bound=Architecture)


def make_header(architecture: Architecture) -> dict[str, str]:
    header = {"format": FORMAT_VERSION, "network": architecture.network, "architecture": asdict(architecture)}
    return {"hrpose": json.dumps(header)}  # one key, because safetensors writes several in a random order


def read_architecture(path: Path, kind: type[A]) -> A:
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})["hrpose"])
        if header["format"] > FORMAT_VERSION:
            raise WeightsError(f"{path} has format {header['format']}, and needs a newer hrpose than this one")
        if header["network"] != kind.network:
            raise WeightsError(f"{path} holds weights for {header['network']}, not for {kind.network}")
        return kind.create(header["architecture"])  # type: ignore[return-value]
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise WeightsError(f"{path} is not a weights file of hrpose's {kind.network} ({first_line(error)})") from error

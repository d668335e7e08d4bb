"""Reads torch's checkpoints without running any code from them."""

from __future__ import annotations

import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

_HEADER_PICKLES = 3
_DTYPES = {"Float": torch.float32, "Half": torch.float16, "Double": torch.float64, "Long": torch.int64}
_DTYPES |= {"Int": torch.int32, "Short": torch.int16, "Char": torch.int8, "Byte": torch.uint8, "Bool": torch.bool}
_COUNT_BYTES = 8


def read_plain_tensors(path: Path) -> Any:
    """Raises `pickle.UnpicklingError` for a file with more than tensors, numbers, text and containers."""
    if zipfile.is_zipfile(path):
        return torch.load(path, map_location="cpu", weights_only=True)
    return _read_before_zip(path.read_bytes())


def _read_before_zip(content: bytes) -> Any:
    """The format before torch 1.6, which torch 2.16 loads only unsafely: five pickles, and then the storages."""
    file, storages = io.BytesIO(content), dict[str, Tensor]()
    *_, checkpoint, keys = (_Unpickler(file, storages, len(content)).load() for _ in range(_HEADER_PICKLES + 2))
    if sorted(keys) != sorted(storages):
        raise ValueError("its tensors and their data do not match")
    for key in keys:
        file.seek(_COUNT_BYTES, io.SEEK_CUR)
        if file.readinto(storages[key].numpy()) != storages[key].nbytes:
            raise EOFError("it is cut short")
    return checkpoint


class _Unpickler(pickle.Unpickler):
    """Its tensors are views of `storages`, which it allocates and leaves to be filled."""

    def __init__(self, file: io.BytesIO, storages: dict[str, Tensor], most_bytes: int) -> None:
        super().__init__(file)
        self._storages, self._bytes_left = storages, most_bytes

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "collections.OrderedDict": OrderedDict,
            "collections.Counter": dict,
            "torch._utils._rebuild_tensor_v2": lambda data, at, shape, steps, *_: data.as_strided(shape, steps, at),
        } | {f"torch.{kind}Storage": dtype for kind, dtype in _DTYPES.items()}
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        return allowed[f"{module}.{name}"]

    def persistent_load(self, reference: Any) -> Tensor:
        _, dtype, key, _, count, _ = reference
        if key not in self._storages:
            self._bytes_left -= count * dtype.itemsize
            if self._bytes_left < 0:
                raise EOFError("it is cut short")
            self._storages[key] = torch.empty(count, dtype=dtype)
        return self._storages[key]

"""What a training run keeps on disk: its checkpoint, and its best and last weights."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import torch

from hrpose_core.errors import InputError, SettingsError
from hrpose_core.files import write_atomically

CHECKPOINT_FORMAT = 1


class RunFolder:
    def __init__(self, path: Path, network: str, identity: dict[str, Any]) -> None:
        """`identity` is all that decides the result."""
        self.path, self._identity, self._checkpoint = path, identity, path / "checkpoint.pt"
        self.best, self.last = path / f"{network}.safetensors", path / "last.safetensors"

    def save(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()
        torch.save({"format": CHECKPOINT_FORMAT, "identity": self._identity} | state, content)
        write_atomically(self._checkpoint, content.getvalue())

    def load(self) -> dict[str, Any] | None:
        """None if the run has not begun."""
        if not self._checkpoint.exists():
            if taken := next((path for path in (self.best, self.last) if path.exists()), None):
                raise InputError(f"{taken} is there without a checkpoint, and would be lost; choose another folder")
            return None
        try:
            state = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
            version, identity = state["format"], state["identity"]
        except Exception as error:  # an unpickler fails in many ways
            raise InputError(f"{self._checkpoint} is damaged, or not a checkpoint of hrpose") from error
        if version > CHECKPOINT_FORMAT:
            raise InputError(f"{self._checkpoint} has format {version}, and needs a newer hrpose than this one")
        changed = [f"{name} {value}" for name, value in identity.items() if self._identity.get(name) != value]
        if changed:
            raise SettingsError(f"{self.path} holds a run with {', '.join(changed)}; use those, or another folder")
        return state

"""What a training run keeps on disk: its checkpoint, and its best and last weights."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import torch

from hrpose_core.errors import InputError, SettingsError
from hrpose_core.support.files import write_atomically

CHECKPOINT_FORMAT = 2
CHECKPOINT = "checkpoint.pt"
_FORMAT_1_RECIPE = {
    "fall": 1.0,
    "frozen_stem": False,
    "precision": "float32",
    **dict.fromkeys(("poor_light", "cut", "bystander", "lying"), 0.0),
}
"""Settings that format 1 does not hold, at the values with which its runs go on as they began."""
_LATER_RECIPE = {"echoes": 1, "clutter": 0.0}
"""The same for settings that a checkpoint of any format may lack."""


def read_checkpoint(folder: Path) -> dict[str, Any] | None:
    """In the present format; None if there is none."""
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        version, identity = state["format"], state["identity"]
    except Exception as error:  # an unpickler fails in many ways
        raise InputError(f"{path} is damaged, or not a checkpoint of hrpose") from error
    if version > CHECKPOINT_FORMAT:
        raise InputError(f"{path} has format {version}, and needs a newer hrpose than this one")
    state["identity"] = identity = _LATER_RECIPE | identity
    if version == 1:
        identity |= _FORMAT_1_RECIPE
        if identity["network"] == "mppose":
            identity |= {"backbone": "multipath", "least_height": 0}
    return state


class RunFolder:
    def __init__(self, path: Path, network: str, identity: dict[str, Any]) -> None:
        """`identity` is all that decides the result."""
        self.path, self._identity, self._checkpoint = path, identity, path / CHECKPOINT
        self.best, self.last = path / f"{network}.safetensors", path / "last.safetensors"

    def save(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()
        torch.save({"format": CHECKPOINT_FORMAT, "identity": self._identity} | state, content)
        write_atomically(self._checkpoint, content.getvalue())

    def load(self) -> dict[str, Any] | None:
        """None if the run has not begun."""
        state = read_checkpoint(self.path)
        if state is None:
            if taken := next((path for path in (self.best, self.last) if path.exists()), None):
                raise InputError(f"{taken} is there without a checkpoint, and would be lost; choose another folder")
            return None
        changed = [f"{name} {value}" for name, value in state["identity"].items() if self._identity.get(name) != value]
        if changed:
            raise SettingsError(f"{self.path} holds a run with {', '.join(changed)}; use those, or another folder")
        return state

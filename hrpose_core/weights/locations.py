"""Where weights are looked for. Nothing here touches the network."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_cache_path

from hrpose_core.errors import WeightsError
from hrpose_core.weights.published import ARCHIVES

BUNDLED = {"mppose": ("mobilenet", "multipath"), "scout": ("scout",)}
"""The names of each network's bundled weights, the default first."""
INTEL_OPENPOSE = "human-pose-estimation-0001.xml"
UPSTREAM_OPENPOSE = "checkpoint_iter_370000.pth"


def cache_folder() -> Path:
    return user_cache_path("hrpose")


def given_file(path: str) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise WeightsError(f"there is no weights file {file}")
    return file


def own_weights(network: str, path: str) -> Path:
    """The user's file for `mppose` or `scout`, or else a bundled one."""
    if path in ("", *BUNDLED[network]):
        path = str(Path(__file__).with_name(f"{path or BUNDLED[network][0]}.safetensors"))
    return given_file(path)


def openpose_weights(path: str) -> Path:
    if path:
        file = given_file(path)
        return given_file(str(file.with_suffix(".xml"))) if file.suffix == ".bin" else file
    return _downloaded("openpose", (INTEL_OPENPOSE, UPSTREAM_OPENPOSE))


def onnx_file(path: str) -> Path:
    """`path` may also be a name that `hrpose download` knows."""
    return _downloaded(path, tuple(ARCHIVES[path].digests)) if path in ARCHIVES else given_file(path)


def _downloaded(model: str, names: tuple[str, ...]) -> Path:
    folders = [Path(folder).expanduser() for folder in (os.environ.get("HRPOSE_MODELS"), cache_folder()) if folder]
    for folder in folders:
        for name in names:
            for file in (folder / name, folder / model / name):
                if file.is_file():
                    return file
    places = " or ".join(map(str, folders))
    raise WeightsError(f"no {model} weights in {places}: run `hrpose download {model}`, or give a file's path")

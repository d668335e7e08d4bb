"""MMDeploy's SDK archives, as MMPose publishes them: `end2end.onnx`, and a `pipeline.json` that says how to feed it."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hrpose_core.arrays import Size
from hrpose_core.engines.protocols import Normalisation
from hrpose_core.errors import WeightsError, first_line

LARGEST_MODEL = 1 << 30
LARGEST_JSON = 1 << 20
_MODEL, _PIPELINE = "end2end.onnx", "pipeline.json"


@dataclass(frozen=True)
class Instructions:
    """What a publisher says of a model's input and output; None where they say nothing."""

    normalisation: Normalisation | None = None
    size: Size | None = None
    heatmap_origin: str | None = None


def unpack(path: Path) -> tuple[bytes | None, Instructions]:
    """The model in a zip, read into memory; None for a plain ONNX file, which may have been unpacked from one."""
    if path.suffix.lower() != ".zip":
        beside = path.with_name(_PIPELINE)
        has_json = path.name == _MODEL and beside.is_file()
        return None, _instructions(beside.read_bytes(), beside) if has_json else Instructions()
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(member.filename): member for member in archive.infolist()}
            # macOS adds a hidden twin of each file when it packs a folder.
            models = [name for name in members if name.suffix.lower() == ".onnx" and not name.name.startswith("._")]
            if len(models) != 1:
                raise WeightsError(f"{path} holds {len(models)} ONNX files; give a zip with one, or the file itself")
            model, pipeline = members[models[0]], members.get(models[0].with_name(_PIPELINE))
            if model.file_size > LARGEST_MODEL or (pipeline and pipeline.file_size > LARGEST_JSON):
                raise WeightsError(f"{path} unpacks to more than 1 GB of model or 1 MB of JSON")
            return archive.read(model), _instructions(archive.read(pipeline), path) if pipeline else Instructions()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise WeightsError(f"{path} is damaged, or not a zip that can be read ({first_line(error)})") from error


def _instructions(text: bytes, path: Path) -> Instructions:
    try:
        tasks = json.loads(text)["pipeline"]["tasks"]
        steps = {step["type"]: step for task in tasks for step in task.get("transforms", ())}
        normalisation, size = None, None
        if step := steps.get("Normalize"):
            mean, spread = (tuple(map(float, step[name])) for name in ("mean", "std"))
            if len(mean) != 3 or len(spread) != 3 or min(spread) <= 0:
                raise ValueError("Normalize needs three means and three positive values of std")
            normalisation = Normalisation(_PIPELINE, bool(step.get("to_rgb", True)), mean, spread)
        if step := steps.get("TopDownAffine"):
            width, height = map(int, step["image_size"])
            size = width, height
        codecs = [task.get("params", {}).get("type") for task in tasks]
        return Instructions(normalisation, size, "corner" if "MSRAHeatmap" in codecs else None)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise WeightsError(f"{path}: its {_PIPELINE} is not as MMDeploy writes it ({error!r})") from error

"""Frames from an image, a folder of images, a video or a bag."""

from __future__ import annotations

from pathlib import Path

from hrpose_core.errors import InputError
from hrpose_core.sources.images import SUFFIXES, Images
from hrpose_core.sources.protocols import Source, TopicChoice
from hrpose_core.sources.videos import VIDEO_SUFFIXES, Video

_BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
RECORDING_SUFFIXES = {*SUFFIXES, *VIDEO_SUFFIXES, *_BAG_SUFFIXES}
NO_CHOICE = TopicChoice()


def _bag_files(path: Path) -> list[Path]:
    """Without a metadata.yaml, which a killed recorder does not write, the storage files are read as they are."""
    if not path.is_dir():
        return [path] if path.suffix in _BAG_SUFFIXES else []
    if (path / "metadata.yaml").is_file():
        return [path]
    files = sorted(file for file in path.iterdir() if file.name[0] != ".")
    has_images = any(file.suffix.lower() in SUFFIXES for file in files)
    return [] if has_images else [file for file in files if file.suffix in _BAG_SUFFIXES]


def open_source(path: Path, choice: TopicChoice = NO_CHOICE) -> Source:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if files := _bag_files(path):
        from hrpose_core.sources.bags import Bag

        return Bag(path, files, choice)
    return Images(path) if path.is_dir() or path.suffix.lower() in SUFFIXES else Video(path)

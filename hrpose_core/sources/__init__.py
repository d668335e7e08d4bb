"""Frames from an image, a folder of images, a video or a bag."""

from __future__ import annotations

from pathlib import Path

from hrpose_core.errors import InputError
from hrpose_core.sources.images import SUFFIXES, Images
from hrpose_core.sources.protocols import Source
from hrpose_core.sources.videos import Video


def is_bag(path: Path) -> bool:
    return path.suffix in (".mcap", ".db3", ".bag") or (path / "metadata.yaml").is_file()


def open_source(path: Path, topic: str = "") -> Source:
    """`topic` picks the camera in a bag that has several."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_bag(path):
        from hrpose_core.sources.bags import Bag

        return Bag(path, topic)
    return Images(path) if path.is_dir() or path.suffix.lower() in SUFFIXES else Video(path)

"""Labelled photos, from COCO's keypoint format or MPII's."""

from __future__ import annotations

import json
from pathlib import Path

from hrpose_core.errors import InputError
from hrpose_core.labels.coco import from_coco
from hrpose_core.labels.mpii import from_mpii
from hrpose_core.labels.photos import Labels, Photo, blaming

__all__ = ["Labels", "Photo", "read_labels"]


def read_labels(path: Path, images: Path | None = None) -> Labels:
    """`images` is the folder that the file's image names are relative to; by default, `images` beside it."""
    images = images or path.with_name("images")
    with blaming(str(path)):
        try:
            document = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"it is not JSON in COCO's or MPII's format ({error})") from error
        labels = from_mpii(document, images) if isinstance(document, list) else from_coco(document, images)
    if not any(len(photo.boxes) for photo in labels.photos):
        raise InputError(f"{path} labels no person")
    return labels

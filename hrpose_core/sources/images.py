"""Image files."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from hrpose_core.arrays import Pixels
from hrpose_core.errors import FrameError, InputError
from hrpose_core.imaging.exposure import amplified, needed_gain
from hrpose_core.imaging.frame import HostFrame, check_size
from hrpose_core.sources.protocols import Shot
from hrpose_core.support.files import write_atomically

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
OTHER_PICTURES = {".heic", ".heif", ".avif", ".gif", ".jxl", ".jp2", ".jfif", ".exr", ".tga", ".psd"}
OTHER_PICTURES |= {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".raw"}
"""Images in these formats cannot be read. In a folder they are counted and named, and not passed over."""


def read_image(path: Path, upright: bool = True) -> Pixels:
    """BGR as a viewer shows it: transparent parts on white and, if `upright`, turned as its EXIF tag says."""
    data = path.read_bytes()
    try:
        with PIL.Image.open(io.BytesIO(data)) as photo:
            check_size(*photo.size)
            if photo.mode in ("RGBA", "LA", "PA") or "transparency" in photo.info:
                layer = (PIL.ImageOps.exif_transpose(photo) if upright else photo).convert("RGBA")
                shown = PIL.Image.alpha_composite(PIL.Image.new("RGBA", layer.size, "white"), layer)
                return cv2.cvtColor(np.asarray(shown), cv2.COLOR_RGBA2BGR)
    except (FrameError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{path} is too large: {error}") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise _unreadable(path) from error
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise _unreadable(path)
    return image if image.itemsize == 1 else amplified(image, needed_gain(image))


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or not an image of 8 or 16 bits")


def write_image(path: Path, image: Pixels) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot write an image to {path}: its name must end in .jpg, .png or the like")
    grey = path.suffix.lower() == ".pgm"
    write_atomically(
        path, cv2.imencode(path.suffix, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image)[1].tobytes()
    )


def list_images(folder: Path, suffixes: set[str] = SUFFIXES) -> list[Path]:
    """The folder's images by name, without hidden files such as the `._*` ones that macOS leaves."""
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return paths


class Images:
    """One image, or a folder of unrelated ones. An image's id is its numeric stem, or else its index."""

    rate: float | None = None

    def __init__(self, path: Path) -> None:
        self.topics = dict[str, str]()
        self._files: dict[int, Path] = {}
        files = list_images(path, SUFFIXES | OTHER_PICTURES) if path.is_dir() else [path]
        self._others = [file for file in files if file.suffix.lower() in OTHER_PICTURES]
        for index, file in enumerate(file for file in files if file.suffix.lower() not in OTHER_PICTURES):
            image_id = int(file.stem) if file.stem.isdecimal() else index
            if self._files.setdefault(image_id, file) != file:
                raise InputError(f"{self._files[image_id]} and {file} would both get image_id {image_id}; rename one")
        self.count = len(files)

    def __iter__(self) -> Iterator[Shot]:
        yield from (Shot(image_id, partial(_load, file), file.name) for image_id, file in self._files.items())
        cause = "files of this kind are not read: convert it to JPEG or PNG"
        yield from (Shot.damaged(-1, cause, file_name=file.name) for file in self._others)


def _load(path: Path) -> HostFrame:
    return HostFrame(read_image(path))

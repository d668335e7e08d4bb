"""Bends a COCO keypoint set as a fisheye that looks down from a wall sees people: leaning outwards from its foot.

Usage: python docs/fisheye_set.py LABELS OUT, with the photos in `images` beside LABELS.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from hrpose_core.arrays import Array, Pixels
from hrpose_core.imaging import geometry
from hrpose_core.sources.images import read_image, write_image

MAX_LEAN = np.radians(90)
CIRCLE = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 32)])


class Sector:
    """A photo laid on a ring: its rows become arcs, and its columns point outwards."""

    def __init__(self, width: int, height: int, azimuth: float) -> None:
        self._middle, self._azimuth = np.array((width, height)) / 2, azimuth
        self._radius = 0.9 * max(width, height)
        border = np.dstack(np.meshgrid(np.linspace(0, width, 20), (0, height))).reshape(-1, 2)
        self._corner = self._on_ring(border).min(0)
        self.width, self.height = np.ceil(self.points(border).max(0)).astype(int).tolist()

    def points(self, xy: Array) -> Array:
        """[n, 2], from the photo to the bent image."""
        return self._on_ring(xy) - self._corner

    def image(self, photo: Pixels) -> Pixels:
        ring = np.dstack(np.meshgrid(np.arange(self.width), np.arange(self.height))) + self._corner
        x, y = np.moveaxis(ring @ geometry.rotation(self._azimuth), 2, 0)
        source = np.dstack((self._radius * np.arctan2(x, -y), self._radius - np.hypot(x, y))) + self._middle
        return cv2.remap(photo, source.astype(np.float32), None, cv2.INTER_LINEAR)

    def _on_ring(self, xy: Array) -> Array:
        x, y = (xy - self._middle).T
        angle, radius = self._azimuth + x / self._radius, self._radius - y
        return np.c_[radius * np.sin(angle), -radius * np.cos(angle)]


def main(labels: Path, out: Path) -> None:
    document, rng, sectors = json.loads(labels.read_text()), np.random.default_rng(0), {}
    for image in document["images"]:
        sector = sectors[image["id"]] = Sector(image["width"], image["height"], rng.uniform(-MAX_LEAN, MAX_LEAN))
        photo = read_image(labels.with_name("images") / image["file_name"])
        write_image(out / "images" / image["file_name"], sector.image(photo))
        image["width"], image["height"] = sector.width, sector.height
    for person in document["annotations"]:
        sector, (corner, extent) = sectors[person["image_id"]], np.reshape(person["bbox"], (2, 2))
        outline = sector.points(corner + extent * (1 + CIRCLE) / 2)  # a box's corners are mostly background
        person["bbox"] = geometry.xywh(np.r_[outline.min(0), outline.max(0)])
        if person.get("keypoints"):
            joints = np.reshape(person["keypoints"], (-1, 3))
            person["keypoints"] = np.c_[sector.points(joints[:, :2]), joints[:, 2]].ravel().tolist()
    (out / "labels.json").write_text(json.dumps(document))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

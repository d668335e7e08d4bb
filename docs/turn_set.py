"""Turns a COCO keypoint set a quarter clockwise, as a camera on its side would see it.

Usage: python docs/turn_set.py LABELS OUT, with the photos in `images` beside LABELS.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import cv2

from hrpose_core.sources.images import read_image, write_image


def main(labels: Path, out: Path) -> None:
    document = json.loads(labels.read_text())
    heights = {image["id"]: image["height"] for image in document["images"]}
    for image in document["images"]:
        photo = read_image(labels.with_name("images") / image["file_name"])
        write_image(out / "images" / image["file_name"], cv2.rotate(photo, cv2.ROTATE_90_CLOCKWISE))
        image["width"], image["height"] = image["height"], image["width"]
    for person in document["annotations"]:
        height, (x, y, across, down) = heights[person["image_id"]], person["bbox"]
        person["bbox"] = [height - y - down, x, down, across]
        if joints := person.get("keypoints"):
            joints[0::3], joints[1::3] = [height - 1 - y for y in joints[1::3]], joints[0::3]
    (out / "labels.json").write_text(json.dumps(document))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

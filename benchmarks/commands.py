"""Wall time and peak memory of the commands, on a bag and on one ten times as long. Run it twice for a warm cache.

Usage: python benchmarks/commands.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
from rosbags.rosbag2 import Writer

from hrpose_core.sinks.bag_file import HUMBLE_READS
from hrpose_core.sources.videos import Video
from hrpose_core.wire.cdr import TYPES, header_at
from hrpose_core.wire.topics import COMPRESSED_TYPE

from timing import CLIP, park


def write_bag(path: Path, frames: int) -> None:
    """The clip over and over, as 1080p JPEGs."""
    kinds: Any = TYPES.types
    jpegs = [cv2.imencode(".jpg", cv2.resize(shot.load().stored()[0], (1920, 1080)))[1].ravel() for shot in Video(CLIP)]
    with Writer(path, version=HUMBLE_READS) as writer:
        topic = writer.add_connection("/image/compressed", COMPRESSED_TYPE, typestore=TYPES)
        for number in range(frames):
            nanoseconds = number * 10**9 // 30
            image = kinds[COMPRESSED_TYPE](header_at(nanoseconds, "camera"), "jpeg", jpegs[number % len(jpegs)])
            writer.write(topic, nanoseconds, TYPES.serialize_cdr(image, COMPRESSED_TYPE))


def measure(title: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "hrpose_ros.cli", *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    print(f"{title}: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1000:.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, size in (("1080p", (1920, 1080)), ("4K", (3840, 2160))):
            cv2.imwrite(str(folder / "photo.jpg"), cv2.resize(park(), size))
            measure(f"run, one {title} photo", "run", folder / "photo.jpg", "--out", folder / "poses.json")
        for frames in (120, 1200):
            bag = folder / str(frames)
            write_bag(bag, frames)
            measure(f"run, {frames} frames", "run", bag, "--out", folder / "poses.json")
            measure(f"bench, {frames} frames", "bench", bag, "--out", folder / "bench")
            labelled, count = folder / f"labelled {frames}", frames // 10
            measure(f"label, {count} of {frames} frames", "label", bag, "--out", labelled, "--count", count)
            measure(f"eval, {count} frames", "eval", labelled / "labels.json", "--out", folder / "report")


if __name__ == "__main__":
    main()

"""The real node at 1080p for a long time, with people coming and going. Fails if threads change or memory grows.

Usage: python benchmarks/soak.py [--minutes 30] [--rate 30]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import psutil

from hrpose_core.sinks.videos import writing_video
from hrpose_core.sources.videos import Video
from hrpose_ros.bench.live import live_bench

from timing import CLIP

SETTLING_MINUTES = 2
MAX_DRIFT = 0.05


def write_comings_and_goings(path: Path) -> None:
    """The clip, then four of it, then none; so that people, and their ids, never stay."""
    with writing_video(path, 30) as write:
        for copies in (1, 2, 0):
            for shot in Video(CLIP):
                whole = shot.load().stored()[0]
                image = np.tile(whole, (copies, copies, 1)) if copies else whole[:400, 1100:]
                write(cv2.resize(image, (1920, 1080)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--rate", type=float, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_comings_and_goings(Path(folder, "people.mp4"))
        with live_bench("soak", {}, Video(Path(folder, "people.mp4"))) as bench:
            (node,), memory, threads = psutil.Process().children(), [], []
            for minute in range(arguments.minutes):
                run = bench.run(arguments.rate, 60)
                memory.append(run.memory_mb)
                threads.append(node.num_threads())
                results = run.frames - run.dropped
                print(f"minute {minute + 1}: {results} results, {memory[-1]:.0f} MB, {threads[-1]} threads", flush=True)
                if not run.latencies_ms:
                    sys.exit("the node has stopped answering")
            print(f"without images, the node takes {node.cpu_percent(20):.1f}% of a core")
    drift = max(memory[SETTLING_MINUTES:]) / memory[SETTLING_MINUTES] - 1
    print(f"memory growth {drift:.1%}, threads from {min(threads)} to {max(threads)}")
    sys.exit(drift > MAX_DRIFT or min(threads) != max(threads))


if __name__ == "__main__":
    main()

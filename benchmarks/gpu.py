"""Checks the CUDA path against the CPU's, and times it from a host frame to poses with ten people.

Usage: python benchmarks/gpu.py [--engine tensorrt] [--weights MODEL] [--detector MODEL] [--estimator openpose].
`--device cpu` rehearses it.
"""

from __future__ import annotations

import argparse
import sys

import cv2
import numpy as np

from hrpose_core import PosePipeline
from hrpose_core.arrays import Pixels
from hrpose_core.engines import torch_engine

from timing import milliseconds, park

MODEL_SETTINGS = ("estimator", "weights", "detector")
MAX_APART = 0.01
"""As a share of a person's height."""


def ten_people(size: tuple[int, int]) -> Pixels:
    return cv2.resize(np.tile(park()[480:960, 1040:1380], (2, 5, 1)), size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("device", "cuda"), ("engine", "torch"), ("repeats", 50)):
        parser.add_argument(f"--{name}", type=type(default), default=default)
    for name in MODEL_SETTINGS:
        parser.add_argument(f"--{name}", default=argparse.SUPPRESS)
    arguments, agrees = parser.parse_args(), True
    model = {name: value for name, value in vars(arguments).items() if name in MODEL_SETTINGS}
    images = {"1080p": ten_people((1920, 1080)), "4K": ten_people((3840, 2160))}
    reference = PosePipeline(**model, engine="torch", precision="float32")
    pipeline = PosePipeline(**model, device=arguments.device, engine=arguments.engine)
    print(pipeline.estimator.description)
    for name, image in images.items():
        expected, found = reference(image).poses, pipeline(image).poses
        apart = np.median(np.linalg.norm(expected.xy[:, None] - found.xy, axis=3), 2).min(1, initial=np.inf)
        agrees &= len(found) == len(expected) > 0 and apart.max() < MAX_APART * len(image) / 2
        print(f"{name}: {len(found)} people, the CPU {len(expected)}; at most {apart.max():.1f} px apart;", end=" ")
        print(f"{milliseconds(pipeline, image, repeats=arguments.repeats):.1f} ms")
    torch_engine.MAX_CAPTURES = 0
    eager = PosePipeline(**model, device=arguments.device, engine="torch", precision="float32")
    for name, image in images.items():
        print(f"{name}, eager float32 torch: {milliseconds(eager, image, repeats=arguments.repeats):.1f} ms")
    sys.exit(0 if agrees else "the device does not agree with the CPU")


if __name__ == "__main__":
    main()

"""Reading and augmenting training photos."""

from __future__ import annotations

import cv2
import numpy as np

from hrpose_core.arrays import GREY, Pixels
from hrpose_core.labels import Photo


def read_scaled(photo: Photo, scale: float) -> Pixels:
    """The photo, halved until resampling it to `scale` times its labelled size cannot alias."""
    image = photo.read()
    while image.shape[1] > 1.6 * photo.size[0] * scale and min(image.shape[:2]) > 1:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image


def recolour(image: Pixels, rng: np.random.Generator, strength: float) -> Pixels:
    """Vary saturation, contrast, brightness and white balance; now and then drop colour, as mono cameras do."""
    u = rng.uniform(-strength, strength, 6)
    saturation = 0.0 if rng.random() < 0.06 * strength else 1 + 0.6 * u[0]
    contrast, gains = np.exp(0.35 * u[1]), 1 + 0.09 * u[3:, None]
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(image, gains * np.c_[mix, np.full(3, 90 * (1 - contrast) + 30 * u[2])])


def degrade(image: Pixels, rng: np.random.Generator, share: float) -> Pixels:
    """Now and then as a camera sees in poor light: blurred by motion or focus, or dark and noisy."""
    if happens(rng, share):
        side = 2 * int(rng.integers(1, 4)) + 1
        streak = np.zeros((side, side), np.float32)
        cv2.ellipse(streak, ((side // 2,) * 2, (side - 1, rng.uniform(0, side / 2)), rng.uniform(0, 180)), 1, -1)
        image = cv2.filter2D(image, -1, streak / streak.sum())
    if happens(rng, share):
        noise = rng.integers(0, 256, image.shape, np.uint8)
        gain, grain = rng.uniform(0.15, 0.6), rng.uniform(0, 0.06)
        image = cv2.addWeighted(image, gain, noise, grain, -128 * grain)
    return image


def happens(rng: np.random.Generator, share: float) -> bool:
    """A share of 0 draws no number, so that an augmentation that is off leaves the others' draws as they are."""
    return share > 0 and rng.random() < share


def random_fill(rng: np.random.Generator) -> tuple[int, int, int]:
    """Mostly the grey that pads crops in use; else any shade, from black bars to white walls."""
    shade = GREY if rng.random() < 0.6 else int(np.clip(rng.uniform(-70, 330), 0, 255))
    return shade, shade, shade

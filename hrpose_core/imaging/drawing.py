"""Pictures of a result: skeletons and regions, or the glance's heatmap."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np

from hrpose_core.anatomy.skeleton import LIMBS
from hrpose_core.arrays import Array, Pixels, Size
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.results import Result

WHITE = (255, 255, 255)
RULED_OUT_BRIGHTNESS = 0.35
_FRACTION_BITS = 4  # OpenCV draws at sub-pixel positions in fixed point


def track_colour(track_id: int) -> tuple[float, float, float]:
    """Red, green and blue from 0 to 1. Steps of the golden ratio keep neighbouring ids apart."""
    return colorsys.hsv_to_rgb(track_id * 0.618034 % 1, 0.8, 1.0)


def visible_limbs(points: Array, seen: Array) -> Array:
    """[limbs, 2, ...]: the end points of each limb whose joints are both seen."""
    return points[LIMBS[seen[LIMBS].all(1)]]


def draw_overlay(frame: HostFrame, result: Result, longest_side: int | None = None) -> Pixels:
    size = _fitted(frame.size, longest_side)
    image, picture = frame.shrink(size).copy(), geometry.Crop(geometry.whole(size), frame.size)
    _draw_zones(image, result)
    _draw_regions(image, result)
    weight = max(round(max(size) / 600), 1)
    for joints, track_id in zip(result.poses.joints.copy(), result.track_ids.tolist(), strict=True):
        colour = [255 * channel for channel in reversed(track_colour(track_id))]
        joints[:, :2] = picture.to_frame(joints[:, :2])
        limbs = visible_limbs(joints[:, :2], joints[:, 2] > 0)
        cv2.polylines(image, list(_fixed(limbs)), False, colour, weight, cv2.LINE_AA, _FRACTION_BITS)
        seen = joints[joints[:, 2] > 0, :2]
        for point in _fixed(seen).tolist():
            cv2.circle(image, point, weight << _FRACTION_BITS, WHITE, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
        label_at = (int(seen[:, 0].min()), max(int(seen[:, 1].min()) - 6 * weight, 12 * weight))
        cv2.putText(
            image, str(track_id), label_at, cv2.FONT_HERSHEY_SIMPLEX, 0.3 + 0.2 * weight, colour, weight, cv2.LINE_AA
        )
    return image


def draw_heatmap(frame: HostFrame, result: Result, longest_side: int | None = None) -> Pixels:
    size = _fitted(frame.size, longest_side)
    heat = cv2.resize((255 * result.heatmap.clip(0, 1)).astype(np.uint8), size)
    image = cv2.addWeighted(frame.shrink(size), 0.35, cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO), 0.9, 0)
    _draw_regions(image, result)
    return image


def _draw_zones(image: Pixels, result: Result) -> None:
    """Darkens what is ruled out."""
    if result.watched is not None:
        watched = cv2.resize(result.watched, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        cv2.copyTo(cv2.convertScaleAbs(image, alpha=RULED_OUT_BRIGHTNESS), 1 - watched, image)


def _draw_regions(image: Pixels, result: Result) -> None:
    boxes = geometry.rescale(result.regions.boxes, result.size, (image.shape[1], image.shape[0]))
    for x0, y0, x1, y1 in boxes.round().astype(int).tolist():
        cv2.rectangle(image, (x0, y0), (x1 - 1, y1 - 1), WHITE)


def _fitted(size: Size, longest_side: int | None) -> Size:
    return geometry.scaled(size, min((longest_side or max(size)) / max(size), 1), 1)


def _fixed(points: Array) -> Array:
    return (points * 2**_FRACTION_BITS).round().astype(np.int32)

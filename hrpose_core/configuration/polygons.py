"""Polygons as settings hold them: `"0,0 0.5,0 0.5,1"`, in shares of an image's sides."""

from __future__ import annotations

from hrpose_core.errors import SettingsError

Polygon = list[tuple[float, float]]


def read_polygons(name: str, texts: tuple[str, ...]) -> list[Polygon]:
    """An empty text is no polygon: `[""]` is how ROS's YAML says an empty list."""
    return [_read_polygon(name, text) for text in texts if text.strip()]


def _read_polygon(name: str, text: str) -> Polygon:
    problem = f'{name} must hold polygons of three or more corners from 0 to 1, like "0,0 0.5,0 0.5,1", not {text!r}'
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
        corners = list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError as error:
        raise SettingsError(problem) from error
    if len(corners) < 3 or not all(0 <= number <= 1 for number in numbers):
        raise SettingsError(problem)
    return corners

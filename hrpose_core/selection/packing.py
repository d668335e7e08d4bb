"""Packs regions side by side into the input of a model that reads many people at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hrpose_core.arrays import Size

SHRINK_STEP = 0.95


@dataclass(frozen=True)
class Slot:
    canvas: int
    x: int
    y: int
    size: Size


def pack(sizes: list[Size], canvas: Size, max_canvases: int) -> list[Slot]:
    """A slot for each size. All shrink alike until they fit, after any that is too large alone has."""
    wanted = np.array(sizes, float)
    wanted *= np.minimum((canvas / wanted).min(1, keepdims=True), 1)
    wanted *= min((max_canvases * np.prod(canvas) / wanted.prod(1).sum()) ** 0.5, 1)
    while True:
        slots = _place([(width, height) for width, height in wanted.clip(1).astype(int).tolist()], canvas)
        if max(slot.canvas for slot in slots) < max_canvases:
            return slots
        wanted *= SHRINK_STEP


def _place(sizes: list[Size], canvas: Size) -> list[Slot]:
    """The tallest goes first, into the highest free rectangle that holds it. What is left of that is cut in two."""
    free: list[Slot] = []
    slots: dict[int, Slot] = {}
    canvases = 0
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index][1]):
        width, height = sizes[index]
        fitting = [room for room in free if room.size[0] >= width and room.size[1] >= height]
        if fitting:
            room = min(fitting, key=lambda room: (room.canvas, room.y, room.x))
            free.remove(room)
        else:
            room = Slot(canvases, 0, 0, canvas)
            canvases += 1
        slots[index] = Slot(room.canvas, room.x, room.y, sizes[index])
        free.append(Slot(room.canvas, room.x + width, room.y, (room.size[0] - width, height)))
        free.append(Slot(room.canvas, room.x, room.y + height, (room.size[0], room.size[1] - height)))
    return [slots[index] for index in range(len(sizes))]

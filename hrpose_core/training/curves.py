"""Learning curves, as JSON and as a plot."""

from __future__ import annotations

import json
from pathlib import Path

from matplotlib.figure import Figure

from hrpose_core.support.files import drafting, write_atomically

Curves = dict[str, list[tuple[int, float]]]
"""For each curve's name, its points: the number of samples seen, and the value."""


def write_curves(curves: Curves, folder: Path) -> None:
    write_atomically(folder / "curves.json", json.dumps(curves))
    figure = Figure((3.6 * len(curves), 3.2), layout="constrained")
    for axes, (name, points) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True):
        axes.plot(*zip(*points, strict=True), marker="." if len(points) < 50 else "")
        axes.set(title=name, xlabel="samples")
        axes.grid(alpha=0.3)
    with drafting(folder / "curves.png") as draft:
        figure.savefig(draft, dpi=110)

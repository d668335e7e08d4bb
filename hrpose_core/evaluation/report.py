"""Scores as JSON, Markdown and a plot of accuracy against time."""

from __future__ import annotations

import itertools
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from hrpose_core.evaluation.runs import Score
from hrpose_core.support.files import drafting, write_atomically
from hrpose_core.support.tables import markdown_table, plain_label


def write_report(scores: list[Score], folder: Path) -> None:
    write_atomically(folder / "report.json", json.dumps([asdict(score) for score in scores], indent=2) + "\n")
    write_atomically(folder / "report.md", markdown(scores))
    with drafting(folder / "report.png") as draft:
        _plot(scores).savefig(draft, dpi=130)


def markdown(scores: list[Score]) -> str:
    text = markdown_table(
        ["set", "configuration", *scores[0].figures, "ms"],
        ([s.canvas, s.configuration, *s.figures.values(), f"{s.milliseconds:.1f}"] for s in scores),
    )
    recalls = [[s.canvas, s.configuration, height, *row.values()] for s in scores for height, row in s.recall.items()]
    if recalls:
        text += "\n" + markdown_table(
            ["set", "configuration", "height", "people", "glance recall", "pipeline recall"], recalls
        )
    return text


def _plot(scores: list[Score]) -> Figure:
    canvases = list(dict.fromkeys(score.canvas for score in scores))
    # A configuration looks the same in every panel. There are ten colours, so the marker changes after ten.
    looks: list[dict[str, Any]] = [{"marker": marker, "color": f"C{n}"} for marker in "os^Dv" for n in range(10)]
    look_of = dict(zip(dict.fromkeys(score.configuration for score in scores), itertools.cycle(looks)))
    figure = Figure((5.5 * len(canvases), 4.2), layout="constrained")
    for axes, canvas in zip(figure.subplots(1, len(canvases), squeeze=False)[0], canvases, strict=True):
        for score in scores:
            if score.canvas == canvas:
                measure, value = next(iter(score.figures.items()))
                name = score.configuration
                axes.scatter(score.milliseconds, value or 0, label=plain_label(name), **look_of[name])
        axes.set(title=canvas, xlabel="milliseconds", ylabel=measure, xlim=(0, 1.1 * axes.get_xlim()[1]))
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", loc="lower right")
    return figure

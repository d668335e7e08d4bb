"""Benchmark runs as JSON, a table, and one HTML page that needs no other file."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Iterable
from dataclasses import asdict
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hrpose_core.support.files import write_atomically
from hrpose_core.support.tables import plain_label
from hrpose_ros.bench.measures import Run, hardware

HEADER = ["configuration", "mode", "Hz in", "Hz out", "dropped", "p50 ms", "p95 ms", "p99 ms", "CPU", "MB", "people"]
_STYLE = """body { font: 15px/1.4 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse } td, th { border-bottom: 1px solid #ccc; padding: .2em .8em; text-align: left }
img { max-width: 100% }"""


def rows(runs: list[Run]) -> list[list[str]]:
    return [
        [
            run.configuration,
            run.mode,
            f"{run.input_hz:.1f}" if run.input_hz else "",
            f"{run.output_hz:.1f}",
            f"{run.drop_share:.1%}",
            *(f"{run.latency_ms[key]:.1f}" if run.latency_ms else "" for key in ("p50", "p95", "p99")),
            f"{run.cpu_percent:.0f}%",
            f"{run.memory_mb:.0f}",
            f"{run.people:.1f}",
        ]
        for run in runs
    ]


def why_no_3d(runs: list[Run]) -> list[tuple[str, str]]:
    """Each configuration's causes, once."""
    return list(dict.fromkeys((run.configuration, cause) for run in runs for cause in run.why_no_3d))


def write_report(folder: Path, recording: dict[str, str], runs: list[Run], highest_hz: dict[str, float]) -> None:
    machine = hardware()
    document = {"input": recording, "hardware": machine, "highest_hz": highest_hz, "runs": list(map(asdict, runs))}
    write_atomically(folder / "bench.json", json.dumps(document) + "\n")
    by_name = {run.configuration: {"running on": run.engine} | run.settings for run in runs}
    keys = dict.fromkeys(key for settings in by_name.values() for key in settings)
    sections = {
        "Results": _table(HEADER, rows(runs)) + _plots(runs),
        "Highest rate with under 5% drops": _table([], ([name, f"{hz:.1f} Hz"] for name, hz in highest_hz.items())),
        "Why 3D is missing": _table([], why_no_3d(runs)),
        "Input": _table([], recording.items()),
        "Hardware": _table([], machine.items()),
        "Settings": _table(["", *by_name], ([key, *(s.get(key, "") for s in by_name.values())] for key in keys)),
    }
    body = "".join(f"<h2>{title}</h2>\n{content}\n" for title, content in sections.items() if content)
    head = f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>hrpose bench</title><style>{_STYLE}</style>'
    write_atomically(folder / "bench.html", f"{head}\n<h1>hrpose bench</h1>\n{body}".encode(errors="replace"))


def _table(header: list[str], cells: Iterable[Iterable[object]]) -> str:
    def line(tag: str, row: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) + "</tr>\n"

    body = "".join(line("td", row) for row in cells)
    return body and f"<table>{line('th', header)}{body}</table>"


def _plots(runs: list[Run]) -> str:
    figure = Figure((11, 7.5), layout="constrained")
    axes = figure.subplot_mosaic([["frames", "spread"], ["stages", "stages"]])
    labels = [plain_label(f"{r.configuration}, " + (f"{r.input_hz:.0f} Hz" if r.input_hz else r.mode)) for r in runs]
    for run, label in zip(runs, labels, strict=True):
        axes["frames"].plot(run.latencies_ms, linewidth=0.7)
        axes["spread"].plot(np.sort(run.latencies_ms), np.linspace(0, 100, len(run.latencies_ms)), label=label)
    left = np.zeros(len(runs))
    for stage in dict.fromkeys(stage for run in runs for stage in run.stage_ms):
        widths = [run.stage_ms.get(stage, 0) for run in runs]
        axes["stages"].barh(range(len(runs)), widths, left=left, label=stage, tick_label=labels)
        left += widths
    axes["frames"].set(xlabel="answered frame", ylabel="latency, ms", ylim=0)
    axes["spread"].set(xlabel="latency, ms", ylabel="% of frames within it", xlim=0)
    axes["stages"].set(xlabel="mean ms a frame")
    axes["stages"].invert_yaxis()
    for name in ("spread", "stages"):
        axes[name].legend(fontsize="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<p><img alt="Latency by frame, its distribution, and time by stage" src="{source}">'

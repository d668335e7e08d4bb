"""Users' text in tables and plots, where it must stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def markdown_table(header: list[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *(map(_cell, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plain_label(text: str) -> str:
    """matplotlib reads `$` as mathematics, and hides a label that starts with `_`."""
    return " " + text.replace("$", r"\$").encode(errors="replace").decode()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else re.sub(r"[\\|<>\[\]*`]", r"\\\g<0>", " ".join(str(value).split()))

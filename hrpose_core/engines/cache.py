"""Keeps what an engine is slow to build. An entry appears whole or not at all."""

from __future__ import annotations

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hrpose_core.support.files import drafting
from hrpose_core.weights.locations import cache_folder

T = TypeVar("T")


def cached(name: str, work: str, fill: Callable[[Path], object], load: Callable[[Path], T]) -> T:
    """Returns `load` of a folder that `fill` has written, in this process or an earlier one.

    `work` tells the user what `fill` does; it is empty if that is quick.
    """
    entry = cache_folder() / name
    if entry.is_dir():
        with contextlib.suppress(Exception):  # each runtime has its own errors for a damaged file
            return load(entry)
        shutil.rmtree(entry, ignore_errors=True)
    if work:  # a warning, because Python shows those without any set-up
        logging.getLogger("hrpose").warning("%s; later starts take the result from %s", work, entry.parent)
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder))
        # A robot's disk may be read-only, and another node may have been quicker.
        with contextlib.suppress(OSError), drafting(entry) as draft:
            shutil.copytree(folder, draft)
        return load(Path(folder))

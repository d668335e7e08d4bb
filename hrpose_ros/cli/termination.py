"""SIGTERM for the commands. Left alone, it would strand their drafts and child processes."""

from __future__ import annotations

import multiprocessing
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Answer = TypeVar("Answer")


def unwind_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def in_own_process(work: Callable[..., Answer], *arguments: Any) -> Answer:
    """The process ends when this one is interrupted."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _leave_interrupts_to_the_parent) as pool:
        try:
            return pool.submit(work, *arguments).result()
        except (KeyboardInterrupt, SystemExit):
            for child in multiprocessing.active_children():
                child.terminate()
            raise


def _leave_interrupts_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    unwind_on_sigterm()

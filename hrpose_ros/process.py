"""Running a node as a process: one line for a user's mistake, and a quiet end on a signal."""

from __future__ import annotations

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import rclpy
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from hrpose_core.errors import HrposeError
from hrpose_core.support.heap import keep_freed_memory
from hrpose_ros.dds import free_dead_segments

NOTICE_SECONDS = 0.2
"""How long a wait may last before it looks for a signal."""
GRACE_SECONDS = 1.0


class _ToRos(logging.Handler):
    """Puts the library's notes into the ROS log."""

    def __init__(self, node_name: str) -> None:
        super().__init__()
        self._node_name = node_name

    def emit(self, record: logging.LogRecord) -> None:
        get_logger(self._node_name).info(record.getMessage())


def run_process(name: str, serve: Callable[[threading.Event], int]) -> int:
    """Returns the exit status. `serve` gets the event that asks it to end, and has a thread of its own.

    An exception from a signal handler could land anywhere in rclpy, and leave it hanging.
    """
    keep_freed_memory()
    free_dead_segments()
    logging.getLogger("hrpose").addHandler(_ToRos(name))
    signals, stop = list[int](), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # arguments or a parameter file that cannot be parsed
        get_logger(name).fatal(" ".join(str(error).split()))
        return 1
    serving = ThreadPoolExecutor(1, name).submit(serve, stop)
    while not signals and not serving.done():
        wait([serving], NOTICE_SECONDS)
    stop.set()
    if not wait([serving], GRACE_SECONDS).done:  # a network is being built, which nothing interrupts
        os._exit(0)
    try:
        return serving.result()
    except HrposeError as error:
        get_logger(name).fatal(str(error))
        return 1
    finally:
        rclpy.try_shutdown()

"""Running a node as a process: one line for a user's mistake, and a quiet end on a signal."""

from __future__ import annotations

import ctypes
import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import Executor
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from hrpose_core.errors import HrposeError
from hrpose_ros.dds import free_dead_segments

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def run_process(name: str, serve: Callable[[], int]) -> int:
    """Returns the exit status. `serve` is ended by KeyboardInterrupt while ROS is still up, so it can clean up."""
    keep_frame_memory()
    free_dead_segments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, _stop)
    sys.unraisablehook = _stop_again
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # arguments or a parameter file that cannot be parsed
        get_logger(name).fatal(" ".join(str(error).split()))
        return 1
    try:
        return serve()
    except KeyboardInterrupt:
        return 0
    except HrposeError as error:
        get_logger(name).fatal(str(error))
        return 1
    finally:
        rclpy.try_shutdown()


def spin_until_signalled(executor: Executor) -> None:
    """An exception raised from a signal handler can land anywhere in rclpy, and leave it hanging."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    while not signals:
        executor.spin_once(0.25)


def keep_frame_memory() -> None:
    """glibc hands each frame's megabytes back to the kernel and faults them in again, which costs 10 ms at 1080p."""
    for option, size in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 128 << 20), (_M_ARENA_MAX, 1)):
        ctypes.CDLL(None).mallopt(option, size)


def _stop_again(failure: sys.UnraisableHookArgs) -> None:
    """A signal that lands in a destructor is swallowed there, and the process would run on."""
    if failure.exc_type is KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
    else:
        sys.__unraisablehook__(failure)


def _stop(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # Ctrl-C arrives twice: from the terminal and from launch
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt

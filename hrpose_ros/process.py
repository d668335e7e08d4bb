"""Running a node as a process: one line for a user's mistake, and a quiet end on a signal."""

from __future__ import annotations

import signal
from collections.abc import Callable

import rclpy
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from hrpose_core.errors import HrposeError


def run_process(name: str, serve: Callable[[], None]) -> int:
    """Returns the exit status. `serve` is ended by KeyboardInterrupt while ROS is still up, so it can clean up."""
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # arguments or a parameter file that cannot be parsed
        get_logger(name).fatal(" ".join(str(error).split()))
        return 1
    try:
        serve()
    except KeyboardInterrupt:
        pass
    except HrposeError as error:
        get_logger(name).fatal(str(error))
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


def _stop(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # Ctrl-C arrives twice: from the terminal and from launch
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt

"""The `hrpose` command. It needs no ROS."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence

from hrpose_core import HrposeError, __version__
from hrpose_ros.cli import bench, doctor, download, evaluate, export, label, run, train
from hrpose_ros.cli.termination import unwind_on_sigterm

COMMANDS = {
    "run": run,
    "bench": bench,
    "eval": evaluate,
    "label": label,
    "train": train,
    "export": export,
    "download": download,
    "doctor": doctor,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="hrpose", description="Human poses in high-resolution images, videos and bags."
    )
    parser.add_argument("--version", action="version", version=f"hrpose {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        command.add_arguments(commands.add_parser(name, help=command.__doc__, description=command.__doc__))
    arguments = parser.parse_args(argv)
    unwind_on_sigterm()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        COMMANDS[arguments.command].execute(arguments)
    except (HrposeError, OSError) as error:
        print(f"hrpose: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"hrpose: {error} in {sys.executable}; `make venv` in the clone adds it", file=sys.stderr)
        return 1
    except ImportError as error:  # a compiled module that is interrupted while it loads wraps the interrupt
        if isinstance(error.__cause__, KeyboardInterrupt):
            return 130
        if isinstance(error.__cause__, SystemExit):
            raise error.__cause__ from None
        raise
    except KeyboardInterrupt:
        return 130
    return 0

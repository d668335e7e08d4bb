"""Measure latency, drops, CPU and memory on a bag or a video: offline, or live through the real node."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from hrpose_core import HrposeError, InputError, SettingsError
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.settings import Settings
from hrpose_core.sources.protocols import Source
from hrpose_core.support.files import prepare_outputs
from hrpose_core.support.tables import markdown_table
from hrpose_ros.bench.measures import Run
from hrpose_ros.cli.flags import CONFIG_HELP, add_flags, add_input, node_values, open_input, path, topic_choice
from hrpose_ros.cli.termination import in_own_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--out", type=path, default=Path("bench"), metavar="FOLDER", help="for bench.json and .html")
    parser.add_argument("--config", nargs="+", action="extend", help=f"compared in one run: {CONFIG_HELP}")
    parser.add_argument(
        "--mode", choices=("offline", "live"), nargs="+", help="default: offline, or live with its flags"
    )
    parser.add_argument("--frames", type=int, help="offline: stop after so many")
    parser.add_argument("--write-bag", type=path, metavar="FOLDER", help="offline: a new bag with the results")
    parser.add_argument("--rate", type=float, metavar="HZ", help="live: default: the recording's")
    parser.add_argument("--seconds", type=float, default=10, help="live: for each rate; the recording loops")
    parser.add_argument("--search", action="store_true", help="live: find the highest rate with under 5%% drops")
    add_flags(parser, Settings, "settings")
    add_flags(parser, DepthSettings, "3D, for a bag")


def execute(arguments: argparse.Namespace) -> None:
    from hrpose_ros.bench.report import HEADER, rows, why_no_3d, write_report

    modes = arguments.mode or ["live" if arguments.rate or arguments.search else "offline"]
    configurations = {name or "default": node_values(arguments, name) for name in arguments.config or [None]}
    if any(
        number is not None and not 0 < number < 1e7 for number in (arguments.frames, arguments.rate, arguments.seconds)
    ):
        raise SettingsError("--frames, --rate and --seconds must be above 0")
    if arguments.write_bag and (modes != ["offline"] or len(configurations) > 1 or arguments.write_bag.exists()):
        raise InputError("--write-bag takes one configuration, mode offline, and a folder that does not exist yet")
    source = open_input(arguments)
    prepare_outputs([arguments.input], [arguments.out / "bench.json", arguments.write_bag])
    runs, highest_hz = list[Run](), dict[str, float]()
    for name, values in configurations.items():
        if "offline" in modes:
            runs.append(_offline(name, values, arguments))
        if "live" in modes:
            runs += _live(name, values, source, arguments, highest_hz)
    recording = {"file": str(arguments.input), **source.topics, "frames": str(source.count)}
    write_report(arguments.out, recording, runs, highest_hz)
    print(markdown_table(HEADER, rows(runs)), end="")
    for name, rate in highest_hz.items():
        print(f"{name}: under 5% drops up to {rate:.1f} Hz")
    for name, cause in why_no_3d(runs):
        print(f"{name}: no 3D: {cause}")
    print(f"report: {arguments.out / 'bench.html'}")


def _offline(name: str, values: dict[str, Any], arguments: argparse.Namespace) -> Run:
    from hrpose_ros.bench.offline import run_offline

    # So that its memory is this configuration's alone.
    return in_own_process(
        run_offline, name, values, arguments.input, topic_choice(arguments), arguments.frames, arguments.write_bag
    )


def _live(
    name: str, values: dict[str, Any], source: Source, arguments: argparse.Namespace, highest_hz: dict[str, float]
) -> list[Run]:
    try:
        from hrpose_ros.bench.live import MAX_DROPS, live_bench, search
    except ImportError as error:
        raise HrposeError(f"mode live needs ROS 2: source its setup.bash first ({error})") from error

    with live_bench(name, values, source) as bench:
        runs = [bench.run(arguments.rate, arguments.seconds)]
        if arguments.search:
            runs += search(partial(bench.run, seconds=arguments.seconds), runs[0])
            highest_hz[name] = max((run.input_hz or 0 for run in runs if run.drop_share < MAX_DROPS), default=0)
    return runs

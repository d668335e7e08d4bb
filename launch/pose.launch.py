"""Starts the pose node, and with it a replay and rviz if asked. `--show-args` lists the arguments."""

from __future__ import annotations

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hrpose_ros.dds import segments_that_fit
from hrpose_ros.launch_plan import ARGUMENTS, passed_over, plan, with_large_frames


def start(context: LaunchContext) -> list[Node | LogInfo]:
    config = Path(get_package_share_directory("hrpose_ros")) / "config"
    processes, note = with_large_frames(
        plan(context.launch_configurations, config), config, os.environ, segments_that_fit()
    )
    notes = [*passed_over(context.launch_configurations), f"large frames: {note}"]
    return [LogInfo(msg=note) for note in notes] + [
        Node(
            package=process.package,
            executable=process.executable,
            namespace=process.namespace or None,
            # With its type stated, a file named `2024` stays a string.
            parameters=[
                *process.files,
                *({name: ParameterValue(value, value_type=type(value))} for name, value in process.values.items()),
            ],
            remappings=process.remappings,
            arguments=process.arguments,
            additional_env=process.environment,
            output="screen",
            on_exit=Shutdown() if process.package == "hrpose_ros" else None,
        )
        for process in processes
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)
        for name, (default, description, choices) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])

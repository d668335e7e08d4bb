"""Settings as ROS parameters: typed, described and range-checked."""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos_overriding_options import QoSOverridingOptions

from hrpose_core.configuration.files import node_parameters
from hrpose_core.configuration.schema import Checked, Setting, refuse_unknown
from hrpose_core.errors import SettingsError
from hrpose_core.settings import split_by_camera
from hrpose_ros.settings import ROS_OWN


class Parameters:
    """The parameters always show the values really in use, those that a preset chose included.

    The node must declare its overrides automatically: a preset has to know which ones the user gave.
    """

    def __init__(self, node: Node, *groups: type[Checked]) -> None:
        self._node, self._groups = node, groups
        self._known = [name for group in groups for name in group.names()]
        for flag, path in pairwise(sys.argv):
            if flag == "--params-file":  # ROS would pass over a file for another node in silence
                node_parameters(Path(path), node.get_fully_qualified_name())
        overrides = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
        overrides = {name: value for name, value in overrides.items() if name.split(".")[0] not in ROS_OWN}
        common, by_camera = split_by_camera(overrides)
        refuse_unknown(common, [*self._known, *ROS_OWN])
        for camera in by_camera.keys() - set(common.get("cameras") or ()):
            raise SettingsError(f"there are settings for {camera!r}, which is not among the cameras")
        self._known += overrides.keys() - common.keys()
        self._given = {name: value for name, value in overrides.items() if name in self._known and value is not None}
        self._showing = False
        for item, value in self._values():
            if not item.live:  # what the given values implied at start-up, a later change must not overturn
                self._given.setdefault(item.name, value)
            if item.name in overrides:
                node.undeclare_parameter(item.name)
            node.declare_parameter(item.name, value, _descriptor(item), ignore_override=True)

    def __getitem__(self, group: Any) -> Any:
        return group.pick(self._given)

    def given(self, group: type[Checked]) -> dict[str, Any]:
        return {name: value for name, value in self._given.items() if name in group.names()}

    @property
    def by_camera(self) -> dict[str, Any]:
        """The parameters that are for one camera, such as `front.watch`."""
        return {name: value for name, value in self._given.items() if "." in name}

    def on_change(self, apply: Callable[[dict[str, Any]], None]) -> None:
        """`apply` gets the changed values, once all of them have proved valid together; it may refuse them still."""

        def decide(parameters: list[Parameter]) -> SetParametersResult:
            changes = {p.name: p.value for p in parameters if p.name in self._known and not self._showing}
            try:
                for group in self._groups:
                    group.pick(self._given | changes)
                if changes:
                    apply(changes)
            except SettingsError as error:
                return SetParametersResult(successful=False, reason=str(error))
            if changes:
                self._given |= changes
                refresh.trigger()
            return SetParametersResult(successful=True)

        refresh = self._node.create_guard_condition(self._show)  # Humble has no callback for after a change
        self._node.add_on_set_parameters_callback(decide)

    def _show(self) -> None:
        shown = {name: parameter.value for name, parameter in self._node.get_parameters_by_prefix("").items()}
        stale = [(i.name, value) for i, value in self._values() if i.live and repr(shown[i.name]) != repr(value)]
        self._showing = True
        self._node.set_parameters([Parameter(name, value=value) for name, value in stale])
        self._showing = False

    def _values(self) -> list[tuple[Setting, Any]]:
        groups = [self[group] for group in self._groups]
        values = [(item, getattr(settings, item.name)) for settings in groups for item in settings.describe()]
        return [(item, list(value) if isinstance(value, tuple) else value) for item, value in values]


def qos_overrides(node: Node, topic: str) -> QoSOverridingOptions | None:
    """Allows QoS overrides only where the user gave some, since declaring them fixes a topic's QoS for good."""
    given = node.get_parameters_by_prefix(f"qos_overrides.{node.resolve_topic_name(topic)}")
    return QoSOverridingOptions.with_default_policies() if given else None


def _descriptor(item: Setting) -> ParameterDescriptor:
    # Dynamic typing lets `ros2 param set` say 1 for 1.0; our own check refuses any other type.
    descriptor = ParameterDescriptor(description=item.meaning, read_only=not item.live, dynamic_typing=item.live)
    if item.choices:
        descriptor.additional_constraints = f"one of {item.allowed}"
    if item.within:
        low, high = item.within
        if isinstance(item.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor

"""Settings as ROS parameters: typed, described, range-checked and read-only."""

from __future__ import annotations

from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from hrpose_core.schema import Checked, Setting, misspelling_of, refuse_unknown

_RCLPY_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare_settings(node: Node, *groups: type[Checked]) -> list[Any]:
    """Each group, filled from the node's overrides. The parameters then show the values really in use.

    The node must have declared its overrides automatically: a preset has to know which ones the user gave.
    """
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    known = [name for group in groups for name in group.names()]
    strangers = [name for name in given if name not in known and not name.startswith(_RCLPY_OWN)]
    refuse_unknown([name for name in strangers if misspelling_of(name, known)], known)
    if strangers:  # a file keyed `/**` may be meant for other nodes too
        node.get_logger().warning(f"ignoring parameters that are not settings: {', '.join(strangers)}")
    chosen = [group.pick(given) for group in groups]
    for settings in chosen:
        for item in settings.describe():
            if item.name in given:
                node.undeclare_parameter(item.name)
            node.declare_parameter(item.name, getattr(settings, item.name), _descriptor(item), ignore_override=True)
    return chosen


def _descriptor(item: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=item.help, read_only=True)
    if item.choices:
        descriptor.additional_constraints = f"one of {item.allowed}"
    if item.within:
        low, high = item.within
        if isinstance(item.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor

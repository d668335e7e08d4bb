"""Reads YAML as ROS's own parser does, so that a file means the same to the command line and to the node.

Unlike PyYAML's loader, that parser merges blocks with the same key, joins nested names with dots, refuses aliases,
and reads numbers as C does.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from hrpose_core.errors import SettingsError

PARAMETERS = "ros__parameters"
LARGEST_FILE = 1 << 20
DEEPEST_NESTING = 32
_BOOLEANS = {
    spelling: value
    for value, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}

Sections = dict[str, dict[str, Any]]
"""Parameters by the pattern of node names that they are for. A file without any section has them under ""."""


def read_sections(path: Path) -> Sections:
    if path.stat().st_size > LARGEST_FILE:
        raise SettingsError(f"{path} is larger than {LARGEST_FILE >> 20} MB, which no file of settings is")
    text, sections = path.read_bytes(), Sections()
    try:
        alias = _first_alias(yaml.parse(text, yaml.SafeLoader))
        documents = [root for root in yaml.compose_all(text, yaml.SafeLoader) if root.value]
        if not all(isinstance(root, yaml.MappingNode) for root in documents):
            raise SettingsError(f"{path} must hold lines of the form `name: value`")
        for_ros = any(isinstance(value, yaml.MappingNode) for root in documents for _, value in root.value)
        if for_ros and alias:
            raise _fault(alias, "ROS takes no YAML aliases")
        for keys, value in (leaf for root in documents for leaf in _leaves(root, ())):
            pattern, name = _place(keys, value) if for_ros else ("", keys[0])
            sections.setdefault(pattern, {})[name] = _value(value)
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML for settings: {' '.join(str(error).split())}") from error
    return sections


def _first_alias(events: Iterator[yaml.Event]) -> yaml.Event | None:
    """Also refuses a depth that would overflow the stack of PyYAML's composer."""
    depth, alias = 0, None
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            alias = alias or event
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            if depth > DEEPEST_NESTING:
                raise _fault(event, f"it is nested more than {DEEPEST_NESTING} deep")
    return alias


def _leaves(mapping: yaml.Node, outer: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    for key, value in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(key, "a name must be plain text")
        if isinstance(value, yaml.MappingNode):
            yield from _leaves(value, (*outer, key.value))
        else:
            yield (*outer, key.value), value


def _place(keys: tuple[str, ...], value: yaml.Node) -> tuple[str, str]:
    """The pattern of node names that a value is for, and its parameter's name."""
    if PARAMETERS not in keys[1:-1]:
        raise _fault(value, f"{keys[-1]} must be indented under a node's `{PARAMETERS}:`")
    split = keys.index(PARAMETERS, 1)
    return "".join(f"/{key.strip('/')}" for key in keys[:split]), ".".join(keys[split + 1 :])


def _value(node: Any) -> Any:
    if isinstance(node, yaml.SequenceNode):
        if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
            raise _fault(node, "a list must hold plain values, and no further lists or names")
        return [_value(item) for item in node.value]
    text = node.value
    if node.style:  # quoted
        return text
    if not text:
        raise _fault(node, "a value is missing")
    if re.fullmatch(r"[-+]?0[0-7]+", text):
        return int(text, 8)
    if "_" not in text:  # which Python allows in a number
        with contextlib.suppress(ValueError):
            return int(text, 0)
        with contextlib.suppress(ValueError):
            return float(text)
    return _BOOLEANS.get(text, text)


def _fault(place: Any, problem: str) -> yaml.YAMLError:
    return yaml.YAMLError(f"{problem} (line {place.start_mark.line + 1})")

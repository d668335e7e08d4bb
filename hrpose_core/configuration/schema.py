"""Settings declared once, as dataclass fields. Flags, ROS parameters and the reference come from them."""

from __future__ import annotations

import contextlib
import difflib
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from hrpose_core.errors import SettingsError

T = TypeVar("T")
S = TypeVar("S", bound="Checked")


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any
    help: str
    within: tuple[float, float] | None = None
    choices: tuple[Any, ...] = ()
    live: bool = False
    """May change while frames are being served."""
    used_by: tuple[str, ...] = ()
    """The estimators that it has an effect on; all of them if empty."""

    @property
    def kind(self) -> type:
        """The type of the value, or of its items."""
        if isinstance(self.default, tuple):
            return type(self.default[0]) if self.default else str
        return type(self.default)

    @property
    def meaning(self) -> str:
        """The help, after the estimators that it is for."""
        return f"{', '.join(self.used_by)}: {self.help}" if self.used_by else self.help

    @property
    def allowed(self) -> str:
        if self.choices:
            return ", ".join(map(str, self.choices))
        return f"{self.within[0]} to {self.within[1]}" if self.within else ""

    def check(self, value: Any) -> Any:
        """The value as its default's type."""
        if not isinstance(self.default, tuple):
            return self._check_one(value)
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise SettingsError(f"{self.name} must be a list such as [{value}], not {value!r}")
        return tuple(self._check_one(item) for item in value)

    def _check_one(self, value: Any) -> Any:
        kind, value = self.kind, self._as_meant(value)
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise SettingsError(f"{self.name} must be of type {kind.__name__}, not {value!r}")
        if self.choices and value not in self.choices:
            raise SettingsError(f"{self.name} must be one of {self.allowed}, not {value!r}")
        if self.within and not self.within[0] <= value <= self.within[1]:  # type: ignore[operator]
            raise SettingsError(f"{self.name} must be from {self.allowed}, not {value!r}")
        return value

    def _as_meant(self, value: Any) -> Any:
        """People type 5 for 5.0 and CUDA for cuda, and YAML reads a bare `true` among choices as a boolean."""
        if self.choices and self.kind is str and isinstance(value, str | bool):
            return str(value).strip().lower()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if self.kind in (int, float) and isinstance(value, str):
            with contextlib.suppress(ValueError):  # quoted, or 1e-3, which YAML reads as text
                value = float(value)
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if is_number and (self.kind is float or (self.kind is int and float(value).is_integer())):
            return self.kind(value)
        return value


def setting(default: T, help: str, within: tuple[float, float] | None = None, **details: Any) -> T:
    """Declares a setting. `details` are `choices`, `live` and `used_by`, as in `Setting`."""
    return field(default=default, metadata={"help": help, "within": within, **details})


@dataclass(frozen=True)
class Checked:
    """Base of a group of settings; an instance is always valid."""

    def __post_init__(self) -> None:
        for item in self.describe():
            object.__setattr__(self, item.name, item.check(getattr(self, item.name)))

    @classmethod
    def describe(cls) -> list[Setting]:
        return [Setting(item.name, item.default, **item.metadata) for item in fields(cls)]

    @classmethod
    def names(cls) -> list[str]:
        return [item.name for item in fields(cls)]

    @classmethod
    def create(cls: type[S], values: Mapping[str, Any]) -> S:
        return cls(**cls.check(values))

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        refuse_unknown(values, cls.names())
        return {item.name: item.check(values[item.name]) for item in cls.describe() if item.name in values}

    @classmethod
    def check_live(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        for item in cls.describe():
            if item.name in values and not item.live:
                raise SettingsError(f"{item.name} is fixed at start-up")
        return cls.check(values)

    @classmethod
    def pick(cls: type[S], values: Mapping[str, Any]) -> S:
        """This group's share of values that were given for several groups."""
        return cls.create({name: values[name] for name in cls.names() if name in values})


def refuse_unknown(names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            (nearest,) = difflib.get_close_matches(str(name).lower(), known, 1, cutoff=0)
            raise SettingsError(f"there is no setting {name!r}; the nearest is {nearest!r}")


def shown(value: object) -> str:
    """As it is written in YAML."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(list(value) if isinstance(value, tuple) else value)

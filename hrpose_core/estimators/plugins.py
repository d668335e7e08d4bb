"""Loads a user's estimator from `package.module:Class`."""

from __future__ import annotations

import inspect
import pkgutil

from hrpose_core.errors import SettingsError, first_line
from hrpose_core.settings import Settings

CONTRACT = (
    "an Estimator has device, description, glance and read; a CropReader has device, description, size and a call"
)


def load_plugin(settings: Settings) -> object:
    """A class whose constructor has a parameter named `settings` is given them."""
    try:
        kind = pkgutil.resolve_name(settings.estimator)
    except (ImportError, AttributeError) as error:
        raise SettingsError(
            f"cannot load estimator {settings.estimator}: {first_line(error)}; it must be installed, or on PYTHONPATH"
        ) from error
    if not inspect.isclass(kind) or not {"glance", "__call__"} & set(dir(kind)):
        raise SettingsError(f"{settings.estimator} is no estimator's class: {CONTRACT}")
    signature = inspect.signature(kind)
    arguments = {"settings": settings} if "settings" in signature.parameters else {}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise SettingsError(f"{settings.estimator} must take no argument but `settings`, and is {error}") from error
    return kind(**arguments)

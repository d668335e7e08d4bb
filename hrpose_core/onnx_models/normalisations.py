"""The ways in which published models want their pixels."""

from __future__ import annotations

from hrpose_core.engines.protocols import Normalisation

IMAGENET = Normalisation("imagenet", True, (123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
UNIT = Normalisation("unit", True, spread=(255.0, 255.0, 255.0))
NONE = Normalisation("none", True)
BY_NAME = {each.name: each for each in (IMAGENET, UNIT, NONE)}

"""Human poses in high-resolution frames. Imports nothing of ROS.

The names that need numpy are imported when they are first used: `ros2 launch` runs under the system's Python,
which may lack it, and must still reach the settings and the topic names.
"""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

from hrpose_core.errors import DepthError, FrameError, HrposeError, InputError, SettingsError, WeightsError

if TYPE_CHECKING:
    from hrpose_core.anatomy.skeleton import COCO
    from hrpose_core.estimators.protocols import (
        Adjustable,
        CropReader,
        Estimator,
        Follower,
        Glance,
        PartGlancer,
        SecondLooker,
    )
    from hrpose_core.pipeline import PosePipeline
    from hrpose_core.results import Poses, Regions, Result

__version__: str
"""As installed; package.xml declares it."""
__all__ = [
    "COCO",
    "Adjustable",
    "CropReader",
    "DepthError",
    "Estimator",
    "Follower",
    "FrameError",
    "Glance",
    "HrposeError",
    "InputError",
    "PartGlancer",
    "PosePipeline",
    "Poses",
    "Regions",
    "Result",
    "SecondLooker",
    "SettingsError",
    "WeightsError",
]
_MODULES = ("anatomy.skeleton", "results", "estimators.protocols", "pipeline")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return metadata.version("hrpose_ros")
    if name in __all__:
        for module in (import_module(f"{__name__}.{each}") for each in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

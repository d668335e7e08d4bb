"""Human poses in high-resolution frames. Imports nothing of ROS."""

from hrpose_core.errors import DepthError, FrameError, HrposeError, InputError, SettingsError, WeightsError
from hrpose_core.estimators.protocols import CropReader, Estimator, Glance
from hrpose_core.pipeline import PosePipeline
from hrpose_core.results import Poses, Regions, Result
from hrpose_core.skeleton import COCO

__version__ = "0.1.0"
__all__ = [
    "COCO",
    "CropReader",
    "DepthError",
    "Estimator",
    "FrameError",
    "Glance",
    "HrposeError",
    "InputError",
    "PosePipeline",
    "Poses",
    "Regions",
    "Result",
    "SettingsError",
    "WeightsError",
]

"""The failures that a user can cause and mend. Each message is one line that names the cause."""


class HrposeError(Exception):
    """Base of every error below."""


class SettingsError(HrposeError, ValueError):
    """A setting is unknown, of the wrong type or out of range, or the machine cannot serve it."""


class WeightsError(HrposeError):
    """Weights are missing, damaged or made for something else."""


class FrameError(HrposeError, ValueError):
    """One frame cannot be read; the next may be fine."""


class DepthError(HrposeError):
    """Depth or calibration is missing, or does not fit the image. Poses in pixels are unaffected."""


class InputError(HrposeError):
    """A file or folder of images, video, bag or labels cannot be read."""


def first_line(error: BaseException) -> str:
    return next((line.strip() for line in str(error).splitlines() if line.strip()), type(error).__name__)

"""Plain `colcon test` runs under the system's Python, as `ros2 launch` does: there, only the launch tests run."""

import os
from importlib.util import find_spec

MISSING = [name for name in ("safetensors", "onnxruntime") if not find_spec(name)]
UNDER_COLCON = "--junit-prefix=hrpose_ros" in os.environ.get("PYTEST_ADDOPTS", "")

if UNDER_COLCON and MISSING:
    collect_ignore = [name for name in os.listdir(os.path.dirname(__file__)) if name != "test_launch.py"]

    def pytest_report_header():
        return f"only the launch tests run, as this Python lacks {' and '.join(MISSING)}; `make test` runs all"

else:
    from fixtures import *  # noqa: F403

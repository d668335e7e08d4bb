"""Print the interpreter, versions, engines, devices and DDS settings, with the mend for each problem."""

from __future__ import annotations

import argparse
import importlib
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from hrpose_core import HrposeError, __version__
from hrpose_core.engines import cpu_has_int8, onnxruntime_providers
from hrpose_core.errors import first_line
from hrpose_core.networks.architectures import ARCHITECTURES
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import cache_folder, openpose_weights, own_weights
from hrpose_ros import dds

INSTALL = "run `make venv` in the clone, and build with that environment's Python"
PACKAGES = ("numpy", "cv2", "av", "torch", "safetensors", "rosbags.highlevel", "yaml", "PIL", "psutil", "matplotlib")
ROS_VARIABLES = ("ROS_DISTRO", "RMW_IMPLEMENTATION", "ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE")
SOCKET_BUFFER = 16 << 20


class Finding(NamedTuple):
    subject: str
    state: str
    mend: str = ""
    fatal: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command takes no arguments."""


def execute(arguments: argparse.Namespace) -> None:
    fatal = []
    for check in (_software, _engines, _models, _dds):
        for finding in check():
            print(f"{finding.subject:30} {finding.state}")
            if finding.mend:
                print(f"{'':30} {'mend' if finding.fatal else 'advice'}: {finding.mend}")
            fatal += [finding.subject] * finding.fatal
    if fatal:
        raise HrposeError(f"cannot run until these are mended: {', '.join(fatal)}")


def _imported(name: str, mend: str, fatal: bool) -> Finding:
    try:
        importlib.import_module(name)
    except Exception as error:  # a wheel built for another numpy fails in any way
        return Finding(name, first_line(error), mend, fatal)
    return Finding(name.partition(".")[0], getattr(sys.modules[name.partition(".")[0]], "__version__", "present"))


def _software() -> Iterator[Finding]:
    yield Finding("hrpose", f"{__version__} in {Path(__file__).parents[2]}")
    yield Finding("python", f"{platform.python_version()} at {sys.executable}")
    yield from (_imported(name, INSTALL, fatal=True) for name in PACKAGES)
    yield _imported("rclpy", "the node needs ROS 2: source /opt/ros/<distro>/setup.bash", fatal=False)


def _engines() -> Iterator[Finding]:
    yield Finding("usable cores", str(cv2.getNumberOfCPUs()))
    try:
        from hrpose_core.engines.openvino_models import core, ov

        name, real = (core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "INFERENCE_PRECISION_HINT"))
        formats = f"{real.get_type_name()}, and {'int8' if cpu_has_int8() else 'no int8'}"
        yield Finding("openvino", f"{ov.__version__} on {name.strip()}: {formats}")
    except Exception as error:
        yield Finding("openvino", first_line(error), f"{INSTALL}; or set engine: torch")
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        yield Finding("cuda", f"{torch.version.cuda} on {torch.cuda.get_device_name()}")
    elif Path("/etc/nv_tegra_release").exists():
        yield Finding("cuda", "this is a Jetson, but torch finds no GPU", "install JetPack's torch (docs/jetson.md)")
    else:
        yield Finding("cuda", "none", "install a CUDA build of torch" if shutil.which("nvidia-smi") else "")
    runtime = _imported("onnxruntime", "", fatal=False)
    providers = onnxruntime_providers() if "onnxruntime" in sys.modules else []
    for subject, provider in (("onnx on cuda", "CUDA"), ("tensorrt", "Tensorrt")):
        present = f"{provider}ExecutionProvider" in providers
        yield Finding(subject, f"through onnxruntime {runtime.state}" if present else "none (optional)")


def _models() -> Iterator[Finding]:
    for name, kind in ARCHITECTURES.items():
        try:
            read_architecture(own_weights(name, ""), kind)
            yield Finding(f"{name} weights", "bundled")
        except HrposeError as error:
            yield Finding(f"{name} weights", str(error), "install hrpose again", fatal=True)
    try:
        yield Finding("openpose weights", str(openpose_weights("")))
    except HrposeError:
        yield Finding("openpose weights", "absent", "for estimator openpose, run `hrpose download openpose`")
    nearest = next(folder for folder in (cache_folder(), *cache_folder().parents) if folder.exists())
    mend = "" if os.access(nearest, os.W_OK) else "read-only, so each start converts the networks: set XDG_CACHE_HOME"
    yield Finding("cache", str(cache_folder()), mend)


def _dds() -> Iterator[Finding]:
    yield from (Finding(name, os.environ.get(name) or "not set") for name in ROS_VARIABLES)
    ((variable, profile),) = dds.profile_environment(dds.config_folder() / "large_frames.xml", os.environ).items()
    if own := os.environ.get(variable):
        yield Finding(variable, own, "" if Path(own).is_file() else "there is no such file")
    elif reason := dds.why_not_our_profile(os.environ):
        yield Finding("large frames", f"our profile does not apply, because {reason}", "see docs/node.md")
    else:
        yield Finding(variable, "not set", f"for raw 1080p and up, start the camera with {variable}={profile}")
    free = shutil.disk_usage(dds.SHARED_MEMORY).free >> 20
    yield Finding("/dev/shm", f"{free} MiB free", "" if dds.segments_that_fit() > 2 else "give Docker --shm-size=512m")
    limit = Path("/proc/sys/net/core/rmem_max")
    if limit.exists() and int(limit.read_text()) < SOCKET_BUFFER:
        mend = f"for raw frames from another host, run `sudo sysctl net.core.rmem_max={SOCKET_BUFFER}`"
        yield Finding("net.core.rmem_max", limit.read_text().strip(), mend)

"""What large images need of Fast DDS. Needs no ROS."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
SEGMENT_BYTES = 56 << 20
"""The shared memory that a process takes under our profiles: two 4K frames, and less than Docker's default 64 MiB."""
LARGE_FRAMES_ADVICE = (
    "DDS is probably losing large frames: start the camera with config/large_frames.xml (docs/node.md)"
)
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_OWN_SET_UP = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS")


def config_folder() -> Path:
    """In the clone, or under the prefix that colcon or pip installed to."""
    parents = (*Path(__file__).resolve().parents[1:], Path(sys.prefix))
    folders = (parents[0] / "config", *(parent / "share" / "hrpose_ros" / "config" for parent in parents))
    return next(folder for folder in folders if (folder / "loopback.xml").is_file())


def profile_environment(profile: Path, environment: Mapping[str, str]) -> dict[str, str]:
    before_kilted = environment.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
    return {_PROFILE_VARIABLES[not before_kilted]: str(profile)}


def why_not_our_profile(environment: Mapping[str, str]) -> str | None:
    if "fastrtps" not in (middleware := environment.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return f"the middleware is {middleware}"
    if own := next((name for name in _OWN_SET_UP if environment.get(name)), None):
        return f"{own} is set"
    if any(Path(f"DEFAULT_{name}_PROFILES.xml").exists() for name in ("FASTRTPS", "FASTDDS")):
        return "this folder has a default profile"
    scope = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "").upper()
    if environment.get("ROS_LOCALHOST_ONLY") == "1" or scope in ("LOCALHOST", "OFF"):
        return "discovery is kept to this machine, and the profile would open it to the network"
    return None


def segments_that_fit() -> int:
    spare = 4 << 20  # for the queues and for other nodes
    return max(shutil.disk_usage(SHARED_MEMORY).free - spare, 0) // SEGMENT_BYTES


def free_dead_segments() -> None:
    """A killed process leaves its segment behind, and a restart loop would fill the memory with them.

    Its owner holds a lock for as long as it lives, which is also how `fastdds shm clean` tells.
    """
    for lock in SHARED_MEMORY.glob(f"fast*_{'[0-9a-f]' * 16}_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with contextlib.suppress(OSError), lock.open() as held:
            if segment.stat().st_size >= SEGMENT_BYTES and time.time() - lock.stat().st_mtime > 0.2:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()


def loopback_environment() -> dict[str, str]:
    """Keeps ROS traffic on this machine and apart from a robot's own, for benchmarks, the demo and the tests."""
    return {
        **dict.fromkeys((*_OWN_SET_UP[3:], "ROS_LOCALHOST_ONLY"), ""),
        **profile_environment(config_folder() / "loopback.xml", os.environ),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # any other value adds transports to the profile's
        "ROS_DOMAIN_ID": str(50 + os.getpid() % 50),
    }

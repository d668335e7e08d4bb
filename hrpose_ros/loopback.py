"""An environment that keeps ROS traffic on this machine, for the demo and the tests."""

from __future__ import annotations

import os
from pathlib import Path


def loopback_environment(profile: Path) -> dict[str, str]:
    """`profile` is config/loopback.xml."""
    before_kilted = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        f"{'FASTRTPS' if before_kilted else 'FASTDDS'}_DEFAULT_PROFILES_FILE": str(profile),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # any other value adds transports to the profile's
        "ROS_DISCOVERY_SERVER": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DOMAIN_ID": str(50 + os.getpid() % 50),  # apart from a robot's own nodes
    }

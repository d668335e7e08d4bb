"""A tf buffer, for the node and for bags alike. tf2's own needs ROS, and never extrapolates."""

from __future__ import annotations

import bisect
import math
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.depth import rigid
from hrpose_core.errors import DepthError
from hrpose_core.wire.topics import frame_of, seconds_of

KEPT_SECONDS = 20.0
RESTART_SECONDS = 1.0
"""A transform that is so much older than its link's newest means that a bag or a simulation has started again."""
LONGEST_EXTRAPOLATION = 0.2
"""In seconds. Poses never wait, so odometry that is a little late is continued at its last velocity."""


@dataclass
class _Link:
    """A frame's poses in its parent, in the order of their stamps."""

    parent: str
    is_static: bool
    stamps: list[float] = field(default_factory=list)
    poses: list[tuple[float, ...]] = field(default_factory=list)

    def add(self, stamp: float, pose: tuple[float, ...]) -> None:
        if self.is_static or (self.stamps and stamp < self.stamps[-1] - RESTART_SECONDS):
            self.stamps, self.poses = [], []
        same = slice(bisect.bisect_left(self.stamps, stamp), bisect.bisect_right(self.stamps, stamp))
        self.stamps[same], self.poses[same] = [stamp], [pose]
        old = bisect.bisect_left(self.stamps, self.stamps[-1] - KEPT_SECONDS)
        del self.stamps[:old], self.poses[:old]

    def at(self, stamp: float, name: str) -> Array:
        if self.is_static:
            return rigid.from_pose(np.array(self.poses[0]))
        if (late := stamp - self.stamps[-1]) > LONGEST_EXTRAPOLATION:
            raise DepthError(
                f"tf's newest {self.parent} -> {name} is over {LONGEST_EXTRAPOLATION} s older than the image"
            )
        if self.stamps[0] - stamp > LONGEST_EXTRAPOLATION:
            raise DepthError(f"tf's oldest {self.parent} -> {name} is newer than the image")
        after = min(bisect.bisect_left(self.stamps, stamp), len(self.stamps) - 1)
        # To extrapolate, look as far back as ahead: two close samples would magnify their noise.
        before = max(bisect.bisect_left(self.stamps, self.stamps[after] - max(late, 0)) - 1, 0)
        span = self.stamps[after] - self.stamps[before]
        share = (stamp - self.stamps[before]) / span if span > max(late, 0) / 2 else 1.0
        return rigid.from_pose(rigid.interpolate(np.array(self.poses[before]), np.array(self.poses[after]), share))


class TransformBuffer:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._lock = threading.Lock()
        self.was_asked = False
        """Whether anyone has needed a transform, so that it is worth listening to tf."""

    def add(self, message: Any, is_static: bool) -> None:
        """`message` is a tf2_msgs TFMessage. Transforms that are no rigid motion are passed over, as tf2 does."""
        for stamped in message.transforms:
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            pose = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
            parent, child = frame_of(stamped.header), stamped.child_frame_id.lstrip("/")
            if not (math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < 0.01):
                continue
            with self._lock:
                link = self._links.get(child)
                if not link or (link.parent, link.is_static) != (parent, is_static):
                    link = self._links[child] = _Link(parent, is_static)
                link.add(seconds_of(stamped.header), pose)

    def lookup(self, target: str, source: str, stamp: float) -> Array:
        """The 4 x 4 matrix that takes points in `source` to `target`. The DepthError names the link that is missing."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if target == source:
            return np.eye(4)
        self.was_asked = True
        with self._lock:
            above_target, above_source = self._ancestors(target), self._ancestors(source)
            shared = next((frame for frame in above_source if frame in above_target), None)
            if shared is None:
                places = "; ".join(map(self._place_in_tree, (above_target, above_source)))
                raise DepthError(f"tf has no link between {target!r} and {source!r} ({places})")
            return np.linalg.inv(self._up_to(shared, target, stamp)) @ self._up_to(shared, source, stamp)

    def _place_in_tree(self, ancestors: list[str]) -> str:
        name = ancestors[0]
        if len(ancestors) > 1:
            return f"{name} is under {' -> '.join(reversed(ancestors[1:]))}"
        has_children = any(link.parent == name for link in self._links.values())
        return f"{name} has no parent" if has_children else f"{name} is not in tf"

    def _ancestors(self, frame: str) -> list[str]:
        """From the frame itself up to its root."""
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def _up_to(self, ancestor: str, frame: str, stamp: float) -> Array:
        transform = np.eye(4)
        while frame != ancestor:
            transform, frame = self._links[frame].at(stamp, frame) @ transform, self._links[frame].parent
        return transform

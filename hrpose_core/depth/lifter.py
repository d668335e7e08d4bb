"""Gives one camera's results their third dimension, from whatever depth and calibration have arrived."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import Any, cast

import numpy as np

from hrpose_core.anatomy.similarity import statures
from hrpose_core.anatomy.skeleton import TORSO
from hrpose_core.arrays import Array, Size
from hrpose_core.depth.bodies import body_pose
from hrpose_core.depth.lens import Lens, same_shape
from hrpose_core.depth.sampling import joint_depths, quantile
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.errors import DepthError, FrameError
from hrpose_core.results import ESTIMATED, MEASURED, Poses, Poses3D, Result
from hrpose_core.tracking.one_euro import share
from hrpose_core.wire.encodings import depth_from_message
from hrpose_core.wire.topics import CAMERA_INFO, DEPTH, DEPTH_INFO, seconds_of

DEPTH_IMAGES_KEPT = 8
VELOCITY_CUTOFF = 2.0


class Lifter:
    """Takes sensor_msgs messages, from rclpy or from a bag. `offer` may be called from another thread."""

    def __init__(self, settings: DepthSettings | None = None, image_topic: str = "", depth_topic: str = "") -> None:
        self.settings = settings or DepthSettings()
        asked = self.settings.rectified
        self._rectified = _is_rectified(image_topic, False) if asked == "auto" else asked == "true"
        self._depth_rectified = _is_rectified(depth_topic, self._rectified)
        self._offered: dict[str, deque[Any]] = {
            role: deque(maxlen=DEPTH_IMAGES_KEPT if role == DEPTH else 1) for role in (CAMERA_INFO, DEPTH, DEPTH_INFO)
        }
        self._last: tuple[float, Result] | None = None
        self._last_seen: dict[int, tuple[Poses3D, int]] = {}
        """By track id, the space and the row in which each person was last seen."""
        self.problem = ""
        """Why the last result got no measured depth, though depth or an estimate was asked for."""

    def offer(self, role: str, message: Any) -> None:
        """`role` is `camera_info`, `depth` or `depth_info`."""
        self._offered[role].append(message)

    def lens(self, size: Size) -> Lens:
        if not self._offered[CAMERA_INFO]:
            raise DepthError("no camera_info has arrived")
        return Lens.from_info(self._offered[CAMERA_INFO][-1], size, self._rectified)

    def __call__(self, result: Result, header: Any) -> Result:
        """The result with its `space`, if it can have one. Never waits."""
        last, self._last, self.problem = self._last, None, ""
        if header is None or not (self._offered[DEPTH] or self.settings.estimate_distance):
            return result
        try:
            lens = self.lens(result.size)
        except DepthError as error:
            self.problem = str(error)
            return result
        space, now = self._space(result, header, lens), seconds_of(header)
        if last and now > last[0] and result.tracked and last[1].tracked:
            _carry_on(space, result, now - last[0], last[1])
        self._last = now, replace(result, poses_3d=space, hidden_3d=self._predict(result, space))
        return self._last[1]

    def _predict(self, result: Result, space: Poses3D) -> Poses3D:
        """Where the hidden are, if they have kept their velocity."""
        ids, known = result.hidden.track_ids.tolist(), self._last_seen
        predicted = Poses3D.unknown(len(ids))
        for row, track_id in enumerate(ids):
            if track_id in known:
                then, their_row = known[track_id]
                velocity = then.body_velocities[their_row]
                predicted.bodies[row], predicted.velocities[row] = then.bodies[their_row], velocity
                predicted.bodies[row, :3] += np.nan_to_num(velocity) * result.hidden.ages[row]
                predicted.sources[row] = then.sources[their_row]
        self._last_seen = {track_id: known[track_id] for track_id in ids if track_id in known}
        self._last_seen |= {track_id: (space, row) for row, track_id in enumerate(result.track_ids.tolist())}
        return predicted

    def _space(self, result: Result, header: Any, lens: Lens) -> Poses3D:
        poses, rays = result.poses, lens.rays(result.poses.xy)
        depths = np.full(poses.seen.shape, np.nan)
        try:
            if self._offered[DEPTH]:
                depths = self._measure(result, header, rays)
        except (DepthError, FrameError) as error:
            self.problem = str(error)
        sources = MEASURED * np.isfinite(depths)
        if self.settings.estimate_distance:
            apparent = _statures_at(poses, rays)[:, None]
            guessed = poses.seen & (apparent > 0) & ~sources.any(1, keepdims=True)
            depths = np.where(guessed, self.settings.person_height / apparent.clip(1e-9), depths)
            sources[guessed] = ESTIMATED
        directions = np.insert(rays, 2, 1, 2)
        # A planner needs a person whose hips are out of view, too: they are put at the depth of the rest.
        torso_depths = np.where(np.isnan(depths), quantile(depths, 0.5)[:, None], depths)[:, TORSO, None]
        torsos = directions[:, TORSO] * torso_depths
        bodies = [body_pose(torso) if np.isfinite(torso).all() else np.full(7, np.nan) for torso in torsos]
        xyz = directions * depths[..., None]
        return Poses3D(xyz, np.full_like(xyz, np.nan), sources, np.reshape(bodies, (-1, 7)))

    def _measure(self, result: Result, header: Any, rays: Array) -> Array:
        now = seconds_of(header)
        message = min(reversed(self._offered[DEPTH].copy()), key=lambda depth: abs(seconds_of(depth.header) - now))
        if message.header.frame_id.lstrip("/") != header.frame_id.lstrip("/"):
            raise DepthError(
                f"depth is in frame {message.header.frame_id!r} and the image in {header.frame_id!r}; "
                "use depth that is aligned to the image"
            )
        if abs(seconds_of(message.header) - now) > self.settings.depth_tolerance:
            raise DepthError(
                f"no depth image is within depth_tolerance ({self.settings.depth_tolerance} s) of the image"
            )
        depth, metres_a_unit = depth_from_message(message)
        size: Size = (depth.shape[1], depth.shape[0])
        if self._offered[DEPTH_INFO] and self._offered[DEPTH_INFO][-1].k[0]:
            xy = Lens.from_info(self._offered[DEPTH_INFO][-1], size, self._depth_rectified).pixels(rays)
        elif same_shape(size, result.size):
            xy = Lens.from_info(self._offered[CAMERA_INFO][-1], size, self._depth_rectified).pixels(rays)
        else:
            raise DepthError(f"depth is {size[0]} x {size[1]}, unlike the image's shape, and has no camera_info")
        return joint_depths(depth, metres_a_unit, xy, result.poses.seen, _statures_at(result.poses, xy))


def _is_rectified(topic: str, otherwise: bool) -> bool:
    words = topic.replace("/", "_").split("_")
    return any(word.startswith("rect") for word in words) or (otherwise and "raw" not in words)


def _statures_at(poses: Poses, xy: Array) -> Array:
    return statures(Poses(np.dstack((xy, poses.joints[..., 2])), poses.scores))


def _carry_on(space: Poses3D, result: Result, seconds: float, previous: Result) -> None:
    """Velocities for those who were there before. Whoever was not read keeps what was measured when they were."""
    last = cast(Poses3D, previous.poses_3d)
    rows_by_id = {track_id: row for row, track_id in enumerate(previous.track_ids.tolist())}
    rows = np.array([rows_by_id.get(track_id, -1) for track_id in result.track_ids.tolist()], int)
    read, waiting = (rows >= 0) & (result.ages == 0), (rows >= 0) & (result.ages > 0)
    comparable = (space.sources[read] == last.sources[rows[read]])[..., None]
    elapsed = (seconds + previous.ages[rows[read]])[:, None, None]
    moved = np.where(comparable, (space.xyz[read] - last.xyz[rows[read]]) / elapsed, np.nan)
    before = last.velocities[rows[read]]
    space.velocities[read] = np.where(
        np.isnan(before), moved, before + share(VELOCITY_CUTOFF, elapsed) * (moved - before)
    )
    for name in ("xyz", "velocities", "sources", "bodies"):
        getattr(space, name)[waiting] = getattr(last, name)[rows[waiting]]

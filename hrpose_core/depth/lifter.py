"""Gives one camera's results their third dimension, from whatever depth, calibration and tf have arrived."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from hrpose_core.anatomy.similarity import statures_of
from hrpose_core.arrays import Array, Size
from hrpose_core.depth import rigid
from hrpose_core.depth.bodies import Axes, body_poses, yaws
from hrpose_core.depth.depth_view import DepthView
from hrpose_core.depth.floor import guess_from_floor
from hrpose_core.depth.lens import Lens, same_shape
from hrpose_core.depth.motion import Motion
from hrpose_core.depth.pairing import DepthPairing
from hrpose_core.depth.sampling import quantile
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.depth.transforms import TransformBuffer
from hrpose_core.depth.uncertainty import covariances, range_errors, steadied_depths
from hrpose_core.errors import DepthError, FrameError
from hrpose_core.results import ESTIMATED, MEASURED, ON_FLOOR, People, Poses3D, Result
from hrpose_core.wire.depth_images import depth_from_message
from hrpose_core.wire.topics import CAMERA_INFO, DEPTH, DEPTH_INFO, TF, TF_STATIC, frame_of, is_rectified, seconds_of

LONGEST_STEADY_SECONDS = 0.25
"""Two frames that are further apart than this say nothing of how fast a joint moves."""


class Lifter:
    """Takes sensor_msgs messages, from rclpy or from a bag. `offer` may be called from another thread."""

    def __init__(
        self,
        settings: DepthSettings | None = None,
        image_topic: str = "",
        depth_topic: str = "",
        transforms: TransformBuffer | None = None,
    ) -> None:
        """The topics' names tell whether their images are rectified. Cameras may share their `transforms`."""
        self.settings, self._transforms = settings or DepthSettings(), transforms or TransformBuffer()
        asked = self.settings.rectified
        self._rectified = is_rectified(image_topic) if asked == "auto" else asked == "true"
        self._depth_rectified = is_rectified(depth_topic, self._rectified)
        self._infos: dict[str, Any] = {}
        self._pairing, self._motion = DepthPairing(), Motion()
        self._last_rays: tuple[float, dict[int, Array]] = 0.0, {}
        self.problem = ""
        """What is wrong with the depth, the calibration or tf, as of the last result."""
        self.unplaced: dict[int, str] = {}
        """By track id, why each person of the last result who has no 3D has none."""

    def offer(self, role: str, message: Any) -> None:
        """`role` is `camera_info`, `depth`, `depth_info`, `tf` or `tf_static`."""
        if role == DEPTH:
            self._pairing.offer(message)
        elif role in (TF, TF_STATIC):
            self._transforms.add(message, role == TF_STATIC)
        else:
            self._infos[role] = message

    def expect(self, header: Any) -> None:
        """Holds on to the depth of the image with this header, while its poses are being found."""
        self._pairing.expect(seconds_of(header))

    def lens(self, size: Size) -> Lens:
        if CAMERA_INFO not in self._infos:
            raise DepthError("no camera_info has arrived")
        return Lens.from_info(self._infos[CAMERA_INFO], size, self._rectified)

    def lens_or_guess(self, size: Size) -> Lens:
        try:
            return self.lens(size)
        except DepthError:
            return Lens.usual(size)

    def __call__(self, result: Result, header: Any) -> Result:
        """The result with its `poses_3d`, if it can have any. Never waits."""
        settings, track_ids, self.problem = self.settings, result.track_ids.tolist(), ""
        result = replace(result, target_frame=settings.target_frame)
        self._motion.keep_only({*track_ids, *result.hidden.track_ids.tolist()} if result.tracked else set())
        if header is None or not (self._pairing.nearest or settings.floor_frame or settings.estimate_distance):
            cause = "there is no depth, and neither floor_frame nor estimate_distance is set"
            if header is None:
                cause = "videos and photos have no calibration"
            self.problem, self.unplaced = cause if settings.target_frame else "", dict.fromkeys(track_ids, cause)
            return result
        self.expect(header)
        stamp = seconds_of(header)
        try:
            people = self._place(result, header)
        except DepthError as error:
            self.problem, self.unplaced = str(error), dict.fromkeys(track_ids, str(error))
            return result
        seen = People(result.poses, result.track_ids, result.ages)
        self._motion.update(people, seen, stamp, smooth=bool(settings.target_frame))
        return replace(result, poses_3d=people, hidden_3d=self._motion.predict(result.hidden, stamp))

    def _place(self, result: Result, header: Any) -> Poses3D:
        """As measured in this frame alone, in the output frame."""
        lens, target = self.lens(result.size), self.settings.target_frame
        to_target = self._transforms.lookup(target or header.frame_id, header.frame_id, seconds_of(header))
        directions = np.insert(lens.rays(result.poses.xy), 2, 1, 2)
        depths, sources, camera_height = self._depths(result, header, directions)
        # A joint that is seen, but in a hole of the depth, still tells where the body is: at the depth of the rest.
        median_depths = quantile(depths, 0.5)
        filled = np.where(np.isnan(depths) & result.poses.seen, median_depths[:, None], depths)
        axes, camera = Axes.of(target, result.rotate), to_target[:3, 3]
        bodies = body_poses(rigid.apply(to_target, directions * filled[..., None]), axes.up, camera)
        errors = range_errors(sources.max(1), median_depths, camera_height)
        sight_lines = bodies[:, :3] - camera
        hip_depths = sight_lines @ to_target[:3, 2]
        measured = sources.max(1) == MEASURED
        sight_lines[measured] *= (steadied_depths(hip_depths, median_depths, errors) / hip_depths)[measured, None]
        bodies[:, :3] = camera + sight_lines
        return replace(
            Poses3D.unknown(len(bodies)),
            xyz=rigid.apply(to_target, directions * depths[..., None]),
            sources=sources,
            bodies=bodies,
            covariances=covariances(sight_lines, errors),
            yaws=yaws(bodies, axes),
        )

    def _depths(self, result: Result, header: Any, directions: Array) -> tuple[Array, Array, float]:
        """Each joint's depth and its source, both [people, 17], and the camera's height if the floor is known."""
        poses, settings, camera_height = result.poses, self.settings, np.nan
        depths, sources = np.full(poses.seen.shape, np.nan), np.zeros(poses.seen.shape, int)
        causes = np.full(len(poses), "none of their limbs is seen", object)

        def take(source: int, found: Array) -> None:
            """For those who have no depth from a better source."""
            chosen = np.isfinite(found) & ~sources.any(1, keepdims=True)
            depths[chosen], sources[chosen] = found[chosen], source

        if self._pairing.nearest:
            try:
                take(MEASURED, self._measure(result, header, directions))
                causes[:] = "the depth image has no valid value on them"
            except (DepthError, FrameError) as error:
                causes[:] = self.problem = str(error)
        if settings.floor_frame:
            try:
                to_floor = self._transforms.lookup(settings.floor_frame, header.frame_id, seconds_of(header))
                found, has_feet, camera_height = guess_from_floor(directions, poses.joints[..., 2], to_floor)
                take(ON_FLOOR, found)
                causes[:] = "their feet are not seen on the floor"
                causes[has_feet] = "standing on the floor, they would have an impossible height"
            except DepthError as error:
                causes[:] = self.problem = "; ".join(filter(None, (self.problem, f"floor_frame: {error}")))
        if settings.estimate_distance:
            statures_at_one_metre = statures_of(directions, poses.seen)[:, None]
            take(
                ESTIMATED,
                settings.person_height
                / np.where(poses.seen & (statures_at_one_metre > 0), statures_at_one_metre, np.nan),
            )
        without = ~sources.any(1)
        self.unplaced = dict(zip(result.track_ids[without].tolist(), causes[without], strict=True))
        return depths, sources, camera_height

    def _measure(self, result: Result, header: Any, directions: Array) -> Array:
        """In depth from a moment earlier or later, each joint is looked up where it was then."""
        message, now = self._pairing.nearest, seconds_of(header)
        (then, last), track_ids = self._last_rays, result.track_ids.tolist()
        self._last_rays = now, dict(zip(track_ids, directions, strict=True)) if result.tracked else {}
        offset = seconds_of(message.header) - now
        if abs(offset) > self.settings.depth_tolerance:
            raise DepthError(
                f"no depth image is within depth_tolerance ({self.settings.depth_tolerance} s) of the image"
            )
        directions, motion_unknown = directions.copy(), np.ones(len(track_ids), bool)
        for row, track_id in enumerate(track_ids):
            if track_id in last and 0 < now - then < LONGEST_STEADY_SECONDS:
                directions[row] += (directions[row] - last[track_id]) * offset / (now - then)
                motion_unknown[row] = False
        return self._view(message, header, result.size).measure(directions, result.poses.seen, motion_unknown)

    def _view(self, message: Any, header: Any, image_size: Size) -> DepthView:
        pixels, metres_per_unit = depth_from_message(message)
        size: Size = (pixels.shape[1], pixels.shape[0])
        info, from_camera = self._infos.get(DEPTH_INFO), None
        has_own_info = info is not None and info.k[0]
        if frame_of(message.header) != frame_of(header):
            try:
                if not has_own_info:
                    raise DepthError("it has no camera_info of its own")
                from_camera = self._transforms.lookup(message.header.frame_id, header.frame_id, seconds_of(header))
            except DepthError as error:
                frames = f"depth is in frame {message.header.frame_id!r} and the image in {header.frame_id!r}"
                advice = "Take aligned depth, or publish the depth camera's camera_info and transform"
                raise DepthError(f"{frames}, and {error}. {advice}") from error
        elif not (has_own_info or same_shape(size, image_size)):
            raise DepthError(f"depth is {size[0]} x {size[1]}, unlike the image's shape, and has no camera_info")
        lens = Lens.from_info(info if has_own_info else self._infos[CAMERA_INFO], size, self._depth_rectified)
        return DepthView(
            pixels, metres_per_unit, lens, from_camera, abs(seconds_of(message.header) - seconds_of(header))
        )

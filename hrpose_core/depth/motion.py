"""Filters people's positions and velocities in the output frame, with a constant-velocity Kalman filter a body."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.results import People, Poses3D
from hrpose_core.tracking.one_euro import smoothing_factor

ACCELERATION_NOISE = 0.3
"""The spectral density of a body's acceleration, in m² / s³."""
UNKNOWN_SPEED = 2.0
"""The standard deviation of a newcomer's velocity, in metres a second."""
OUTLIER_DISTANCE = 5.0
"""The Mahalanobis distance from which a position has jumped, as when localisation corrects itself."""
LIMB_VELOCITY_CUTOFF = 2.0
"""In hertz."""


@dataclass
class _Track:
    stamp: float
    """The stamp of the last measurement."""
    state: Array
    """[6]: position and velocity."""
    covariance: Array
    shown: Poses3D
    """What was reported then, as one row."""
    limbs: Array
    """[17, 3]: the joints' velocities relative to the body."""


class Motion:
    """One camera's people, by track id."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}

    def update(self, people: Poses3D, seen: People, stamp: float, smooth: bool) -> None:
        """Gives the measured `people` their velocities and, if `smooth`, filtered positions.

        Whoever was not read in this frame keeps what was measured when they were.
        """
        for row, track_id in enumerate(seen.track_ids.tolist()):
            track = self._tracks.get(track_id)
            if track and seen.ages[row] > 0 and people.placed[row] and stamp > track.stamp:
                people.put([row], _moved_on(track, stamp))
            elif people.placed[row]:
                self._tracks[track_id] = _measured(track, people.select([row]), stamp, smooth)
                people.put([row], self._tracks[track_id].shown)

    def predict(self, hidden: People, stamp: float) -> Poses3D:
        """Where the hidden are, if they have kept their velocity."""
        people = Poses3D.unknown(len(hidden.poses))
        for row, track_id in enumerate(hidden.track_ids.tolist()):
            if track := self._tracks.get(track_id):
                people.put([row], _moved_on(track, stamp))
        return people

    def keep_only(self, track_ids: set[int]) -> None:
        self._tracks = {track_id: track for track_id, track in self._tracks.items() if track_id in track_ids}


def _predicted(track: _Track, seconds: float) -> tuple[Array, Array]:
    """x' = F x and P' = F P Fᵀ + Q."""
    step = np.eye(6) + seconds * np.eye(6, k=3)
    noise = seconds**3 / 3 * _POSITIONS + seconds**2 / 2 * _BETWEEN + seconds * _VELOCITIES
    return step @ track.state, step @ track.covariance @ step.T + ACCELERATION_NOISE * noise


_POSITIONS, _VELOCITIES = np.diag((1.0, 1, 1, 0, 0, 0)), np.diag((0.0, 0, 0, 1, 1, 1))
_BETWEEN = np.eye(6, k=3) + np.eye(6, k=-3)


def _moved_on(track: _Track, stamp: float) -> Poses3D:
    person, seconds = track.shown.select([0]), max(stamp - track.stamp, 0)
    _shift(person, np.nan_to_num(person.body_velocities[0]) * seconds)
    person.covariances[0] = _predicted(track, seconds)[1][:3, :3]
    return person


def _shift(person: Poses3D, metres: Array) -> None:
    person.xyz[0] += metres
    person.bodies[0, :3] += metres


def _started(position: Array, noise: Array, velocity: Array) -> tuple[Array, Array]:
    covariance = UNKNOWN_SPEED**2 * _VELOCITIES
    covariance[:3, :3] = noise
    return np.concatenate((position, velocity)), covariance


def _measured(track: _Track | None, person: Poses3D, stamp: float, smooth: bool) -> _Track:
    position, noise = person.bodies[0, :3].copy(), person.covariances[0].copy()
    if not track or stamp <= track.stamp:
        return _Track(stamp, *_started(position, noise, np.zeros(3)), person, np.full_like(person.xyz[0], np.nan))
    seconds, last = stamp - track.stamp, track.shown
    state, covariance = _predicted(track, seconds)
    innovation, weights = position - state[:3], np.linalg.inv(covariance[:3, :3] + noise)
    if innovation @ weights @ innovation > OUTLIER_DISTANCE**2 or person.sources.max() != last.sources.max():
        state, covariance = _started(position, noise, state[3:])
    else:
        gain = covariance[:, :3] @ weights  # K = P Hᵀ (H P Hᵀ + R)⁻¹
        state, covariance = state + gain @ innovation, covariance - gain @ covariance[:3]

    moved = ((person.xyz[0] - position) - (last.xyz[0] - last.bodies[0, :3])) / seconds
    smoothed = track.limbs + smoothing_factor(LIMB_VELOCITY_CUTOFF, np.array(seconds)) * (moved - track.limbs)
    limbs = np.where(np.isnan(track.limbs), moved, smoothed)
    person.body_velocities[0], person.velocities[0] = state[3:], state[3:] + limbs
    if smooth:
        _shift(person, state[:3] - position)
    return _Track(stamp, state, covariance, person, limbs)

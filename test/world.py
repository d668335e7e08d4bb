"""A robot that drives and turns before a person at rest, rendered with known truth."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from support import bag_calibration, bag_image, bag_transform

SIZE, FOCAL = (1280, 720), 900.0
CAMERA_HEIGHT = 1.0
OPTICAL = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""From an optical frame to one with x forward and z up."""
MOUNT = Rotation.from_euler("y", 0.05) * OPTICAL
INDICES_PER_SECOND = 5


def robot_pose(seconds):
    return np.array((0.6 * seconds, 0.1 * seconds**2, 0)), Rotation.from_euler("z", 0.3 * np.sin(1.5 * seconds))


def camera_pose(seconds):
    place, heading = robot_pose(seconds)
    return place + heading.apply((0.1, 0, CAMERA_HEIGHT)), heading * MOUNT


def tf_topics(seconds):
    """Odometry at 47 Hz, so that no image's stamp has a transform of its own."""
    moments = np.arange(-0.1, seconds + 0.1, 1 / 47)
    return {
        "/tf_static": [bag_transform(-1, "base_link", "lens", (0.1, 0, CAMERA_HEIGHT), MOUNT)],
        "/tf": [bag_transform(INDICES_PER_SECOND * now, "odom", "base_link", *robot_pose(now)) for now in moments],
    }


def project(points, seconds):
    """From odom to pixels, with depth."""
    place, turn = camera_pose(seconds)
    seen = turn.inv().apply(points - place)
    return seen[:, :2] / seen[:, 2:] * FOCAL + np.subtract(SIZE, 1) / 2, seen[:, 2]


class Cutout:
    """A photo of a person that stands at `place` and turns to face the camera. `joints` are those in the photo."""

    def __init__(self, photo, joints, place):
        self._photo, ankles = photo, joints[15:, 1].mean()
        self._metres = 1.5 / (ankles - joints[0, 1])
        self._foot = np.array((joints[11:13, 0].mean(), ankles + 0.07 / self._metres))
        self.hips = np.array((*place, (self._foot[1] - joints[11:13, 1].mean()) * self._metres))

    def render(self, seconds):
        """The image and its depth in millimetres."""
        corners = np.array(((0, 0), (1, 0), (1, 1), (0, 1))) * self._photo.shape[1::-1]
        outwards = self.hips[:2] - camera_pose(seconds)[0][:2]
        right = np.array((outwards[1], -outwards[0], 0)) / np.linalg.norm(outwards)
        across, down = ((corners - self._foot) * self._metres).T
        pixels, depths = project((*self.hips[:2], 0) + np.outer(across, right) + np.outer(down, (0, 0, -1)), seconds)
        warp = cv2.getPerspectiveTransform(corners.astype("f4"), pixels.astype("f4"))
        image = cv2.warpPerspective(self._photo, warp, SIZE, borderValue=(120, 130, 125))
        plane = cv2.resize(depths[[0, 1, 3, 2]].reshape(2, 2).astype("f4"), self._photo.shape[1::-1])
        depth = cv2.warpPerspective(plane, warp, SIZE, flags=cv2.INTER_NEAREST, borderValue=15)[::2, ::2]
        noise = np.random.default_rng(round(1000 * seconds)).normal(0, 0.002, depth.shape) * depth**2
        return image, (1000 * (depth + noise)).astype(np.uint16)


def drive(cutout, frames, rate=15):
    """The topics of a bag."""
    views = [(INDICES_PER_SECOND * frame / rate, *cutout.render(frame / rate)) for frame in range(frames)]
    return tf_topics(frames / rate) | {
        "/cam/image_raw": [bag_image(image, index) for index, image, _ in views],
        "/cam/camera_info": [bag_calibration(SIZE, FOCAL)],
        "/cam/aligned_depth/image_raw": [bag_image(depth, index, "16UC1") for index, _, depth in views],
    }

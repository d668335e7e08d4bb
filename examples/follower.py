"""Follows the nearest person. It stops at a raised hand, when they are lost, and when its data is stale.

Start hrpose with `target_frame:=base_link`, and with depth or a `floor_frame`. This is no safety device.
"""

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2

from hrpose_ros.messages import read_keypoints, read_tracks

DISTANCE, TOP_SPEED, STALE_SECONDS, SEEN = 1.5, 0.6, 0.5, 1
NOSE, WRISTS = 0, [9, 10]


class Follower(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        self.target: int | None = None
        self.tracks, self.keypoints = PointCloud2(), PointCloud2()
        self.create_subscription(PointCloud2, "hrpose/tracks", lambda cloud: setattr(self, "tracks", cloud), 1)
        self.create_subscription(PointCloud2, "hrpose/keypoints", lambda cloud: setattr(self, "keypoints", cloud), 1)
        commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_timer(0.05, lambda: commands.publish(self.steer()))

    def steer(self) -> Twist:
        if self.tracks.height and "base_" not in self.tracks.header.frame_id:
            raise SystemExit("x and y must be relative to the robot: start hrpose with target_frame:=base_link")
        command, age = Twist(), self.get_clock().now() - Time.from_msg(self.tracks.header.stamp)
        if not (self.tracks.height and self.keypoints.height) or abs(age.nanoseconds) > STALE_SECONDS * 1e9:
            return command
        people, joints = read_tracks(self.tracks), read_keypoints(self.keypoints)
        people = people[(people["state"] == SEEN) & np.isfinite(people["x"])]
        if self.target is None and len(people):  # once only: a lost target is not replaced by a stranger
            self.target = people["track_id"][np.hypot(people["x"], people["y"]).argmin()]
        for person in people[people["track_id"] == self.target]:
            own = joints[joints["track_id"][:, 0] == self.target]
            if not ((own["score"][:, WRISTS] > 0.3) & (own["v"][:, WRISTS] < own["v"][:, [NOSE]])).any():
                command.linear.x = float(np.clip(np.hypot(person["x"], person["y"]) - DISTANCE, 0, TOP_SPEED))
                command.angular.z = float(np.arctan2(person["y"], person["x"]))
        return command


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(Follower())

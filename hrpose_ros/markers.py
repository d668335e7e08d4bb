"""Skeletons, ids and regions for rviz, on a plane in front of the camera."""

from __future__ import annotations

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from hrpose_core.arrays import Array, Size
from hrpose_core.drawing import track_colour, visible_limbs
from hrpose_core.results import Result

USUAL_FOCAL_LENGTH = 0.75
"""In lengths of the image's long side: a lens of about 67 degrees."""
LIFETIME = Duration(sec=2)
_BOX_EDGES = [0, 1, 2, 1, 2, 1, 2, 3, 2, 3, 0, 3, 0, 3, 0, 1]


def intrinsics(info: CameraInfo | None, size: Size) -> tuple[Array, Array]:
    """Focal lengths and principal point in pixels of an image of `size`; those of a usual lens if uncalibrated."""
    if info is None or not (info.k[0] > 0 and info.k[4] > 0 and info.width and info.height):
        return np.full(2, USUAL_FOCAL_LENGTH * max(size)), np.subtract(size, 1) / 2
    scale = np.divide(size, (info.roi.width or info.width, info.roi.height or info.height))
    centre = np.array((info.k[2] - info.roi.x_offset, info.k[5] - info.roi.y_offset))
    return np.array((info.k[0], info.k[4])) * scale, (centre + 0.5) * scale - 0.5


def markers_message(result: Result, header: Header, info: CameraInfo | None, distance: float) -> MarkerArray:
    focal, centre = intrinsics(info, result.size)
    unit = float(max(result.size) / focal[0] * distance / 1000)  # a thousandth of the plane's long side

    def on_plane(pixels: Array) -> list[Point]:
        metres = (pixels.reshape(-1, 2) - centre) / focal * distance
        return [Point(x=x, y=y, z=distance) for x, y in metres.tolist()]

    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(namespace: str, number: int, kind: int, rgb: tuple[float, float, float]) -> Marker:
        colour = ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)
        markers.append(Marker(header=header, ns=namespace, id=number, type=kind, color=colour, lifetime=LIFETIME))
        return markers[-1]

    for joints, box, track_id in zip(result.poses.joints, result.poses.boxes, result.track_ids.tolist(), strict=True):
        label = add("ids", track_id, Marker.TEXT_VIEW_FACING, track_colour(track_id))
        label.text, label.scale.z = str(track_id), 25 * unit
        (label.pose.position,) = on_plane(box[:2])
        label.pose.position.y -= 25 * unit
        if points := on_plane(visible_limbs(joints)):  # rviz rejects a list without points
            skeleton = add("skeletons", track_id, Marker.LINE_LIST, track_colour(track_id))
            skeleton.points, skeleton.scale.x = points, 3 * unit
    if len(result.regions):
        frames = add("regions", 0, Marker.LINE_LIST, (0.8, 0.8, 0.8))
        frames.points, frames.scale.x = on_plane(result.regions.boxes[:, _BOX_EDGES] - 0.5), 1.5 * unit
    return MarkerArray(markers=markers)

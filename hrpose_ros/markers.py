"""Skeletons, ids and regions for rviz: in metres where there is 3D, and else on a plane in front of the camera."""

from __future__ import annotations

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from hrpose_core.arrays import Array, Size
from hrpose_core.depth.lens import Lens
from hrpose_core.imaging.drawing import track_colour, visible_limbs
from hrpose_core.results import Result

USUAL_FOCAL_LENGTH = 0.75
"""In lengths of the image's long side: a lens of about 67 degrees."""
LIFETIME = Duration(sec=2)
LIMB_METRES = 0.025
LABEL_LIMBS = 8
_BOX_EDGES = [0, 1, 2, 1, 2, 1, 2, 3, 2, 3, 0, 3, 0, 3, 0, 1]


def usual_lens(size: Size) -> Lens:
    return Lens(np.full(2, USUAL_FOCAL_LENGTH * max(size)), np.subtract(size, 1) / 2)


def markers_message(result: Result, header: Header, lens: Lens, distance: float) -> MarkerArray:
    line_on_plane = float(0.003 * max(result.size) / lens.focal[0] * distance)
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def on_plane(pixels: Array) -> Array:
        return np.insert(lens.rays(pixels), 2, 1, -1) * distance

    def add(namespace: str, number: int, kind: int, rgb: tuple[float, float, float]) -> Marker:
        colour = ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)
        markers.append(Marker(header=header, ns=namespace, id=number, type=kind, color=colour, lifetime=LIFETIME))
        return markers[-1]

    for person, track_id in enumerate(result.track_ids.tolist()):
        if result.poses_3d and result.poses_3d.sources[person].any():
            joints, shown, line = result.poses_3d.xyz[person], result.poses_3d.sources[person] > 0, LIMB_METRES
        else:
            joints, shown, line = on_plane(result.poses.xy[person]), result.poses.seen[person], line_on_plane
        label = add("ids", track_id, Marker.TEXT_VIEW_FACING, track_colour(track_id))
        label.text, label.scale.z = str(track_id), LABEL_LIMBS * line
        (label.pose.position,) = _points(min(joints[shown], key=lambda joint: joint[1]))
        label.pose.position.y -= LABEL_LIMBS * line
        if points := _points(visible_limbs(joints, shown)):  # rviz rejects a list without points
            skeleton = add("skeletons", track_id, Marker.LINE_LIST, track_colour(track_id))
            skeleton.points, skeleton.scale.x = points, line
    if len(result.regions):
        frames = add("regions", 0, Marker.LINE_LIST, (0.8, 0.8, 0.8))
        frames.points = _points(on_plane(result.regions.boxes[:, _BOX_EDGES].reshape(-1, 2) - 0.5))
        frames.scale.x = line_on_plane / 2
    return MarkerArray(markers=markers)


def _points(metres: Array) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in metres.reshape(-1, 3).tolist()]

"""Skeletons, ids and regions for rviz: in metres where there is 3D, and else on a plane in front of the camera."""

from __future__ import annotations

from typing import Any

import numpy as np

from hrpose_core.arrays import Array
from hrpose_core.depth.bodies import Axes
from hrpose_core.depth.lens import Lens
from hrpose_core.imaging.drawing import track_colour, visible_limbs
from hrpose_core.results import Result
from hrpose_core.wire.cdr import TYPES, new_message
from hrpose_core.wire.geometry_messages import header_3d

MARKERS_TYPE, _MARKER_TYPE = "visualization_msgs/msg/MarkerArray", "visualization_msgs/msg/Marker"
LIFETIME = new_message("builtin_interfaces/msg/Duration", sec=2)
LIMB_METRES = 0.025
LABEL_LIMBS = 8
_BOX_EDGES = [0, 1, 2, 1, 2, 1, 2, 3, 2, 3, 0, 3, 0, 3, 0, 1]
_Marker: Any = TYPES.types[_MARKER_TYPE]
_Point: Any = TYPES.types["geometry_msgs/msg/Point"]


def markers_message(result: Result, header: Any, lens: Lens, distance: float) -> Any:
    line_on_plane = 0.003 * max(result.size) / lens.focal[0] * distance
    markers, poses_3d = [new_message(_MARKER_TYPE, header=header, action=_Marker.DELETEALL)], result.poses_3d

    def on_plane(pixels: Array) -> Array:
        return np.insert(lens.rays(pixels), 2, 1, -1) * distance

    for person, track_id in enumerate(result.track_ids.tolist()):
        if poses_3d and poses_3d.sources[person].any():
            joints, shown, line = poses_3d.xyz[person], poses_3d.sources[person] > 0, LIMB_METRES
            own_header, up = header_3d(result, header), Axes.of(result.target_frame, result.rotate).up
        else:
            joints, shown, line = on_plane(result.poses.xy[person]), result.poses.seen[person], line_on_plane
            own_header, up = header, Axes.of("", result.rotate).up
        own = {"header": own_header, "id": track_id, "rgb": track_colour(track_id)}
        (above,) = _points(joints[shown][(joints[shown] @ up).argmax()] + LABEL_LIMBS * line * up)
        pose = new_message("geometry_msgs/msg/Pose", position=above)
        size = {"z": LABEL_LIMBS * line}
        markers.append(_marker(size, ns="ids", type=_Marker.TEXT_VIEW_FACING, text=str(track_id), pose=pose, **own))
        if points := _points(visible_limbs(joints, shown)):  # rviz rejects a list without points
            markers.append(_marker({"x": line}, ns="skeletons", type=_Marker.LINE_LIST, points=points, **own))
    if len(result.regions):
        points = _points(on_plane(result.regions.boxes[:, _BOX_EDGES].reshape(-1, 2) - 0.5))
        own = {"header": header, "rgb": (0.8, 0.8, 0.8)}
        markers.append(_marker({"x": line_on_plane / 2}, ns="regions", type=_Marker.LINE_LIST, points=points, **own))
    return new_message(MARKERS_TYPE, markers=markers)


def _marker(scale: dict[str, float], rgb: tuple[float, float, float], **fields: Any) -> Any:
    colour = new_message("std_msgs/msg/ColorRGBA", r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)
    size = new_message("geometry_msgs/msg/Vector3", **scale)
    return new_message(_MARKER_TYPE, scale=size, color=colour, lifetime=LIFETIME, **fields)


def _points(metres: Array) -> list[Any]:
    return [_Point(*point) for point in metres.reshape(-1, 3).tolist()]

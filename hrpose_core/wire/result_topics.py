"""The topics that every result is published on, by the node and in a bag of results alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from hrpose_core.results import Result
from hrpose_core.wire.cdr import new_message, serialise
from hrpose_core.wire.clouds import CLOUD_TYPE, cloud_message, keypoint_table, region_table, track_table
from hrpose_core.wire.geometry_messages import header_3d, serialised_people, serialised_poses

_POSES_TYPE, _ROI_TYPE = "geometry_msgs/msg/PoseArray", "sensor_msgs/msg/RegionOfInterest"
RESULT_TYPES = {
    "keypoints": CLOUD_TYPE,
    "tracks": CLOUD_TYPE,
    "people": _POSES_TYPE,
    "poses": _POSES_TYPE,
    "roi": _ROI_TYPE,
    "regions": CLOUD_TYPE,
}


def result_messages(result: Result, header: Any) -> Iterator[tuple[str, bytes]]:
    """Each topic with its serialised message. They are made one by one, so that the first need not wait."""
    yield "keypoints", serialise(cloud_message(keypoint_table(result), header_3d(result, header)))
    yield "poses", serialised_poses(result, header)
    yield "tracks", serialise(cloud_message(track_table(result), header_3d(result, header)))
    yield "people", serialised_people(result, header)
    x, y, width, height = result.regions.roi
    yield "roi", serialise(new_message(_ROI_TYPE, x_offset=x, y_offset=y, width=width, height=height))
    yield "regions", serialise(cloud_message(region_table(result), header))

"""Lightweight OpenPose twice: on the shrunken frame to choose regions, then on each region."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from hrpose_core.arrays import Array, Image, Size, on_host
from hrpose_core.engines import cpu_has_int8, open_engine, uses_torch
from hrpose_core.engines.protocols import Engine, GraphFile, TorchGraph
from hrpose_core.errors import WeightsError, first_line
from hrpose_core.estimators import part_affinity
from hrpose_core.estimators.protocols import Glance
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import Frame
from hrpose_core.imaging.geometry import Crop
from hrpose_core.results import Poses, Regions
from hrpose_core.selection.clusters import cluster_regions, regions_around
from hrpose_core.selection.single import activity, at_height, single_region
from hrpose_core.settings import Settings
from hrpose_core.weights.locations import openpose_weights

if TYPE_CHECKING:
    from torch import nn

STRIDE = 8
MIN_JOINTS = 3
MIN_SKETCH_JOINTS = 2
MIN_CONTRAST = 8
_MAP_COUNTS = (len(part_affinity.JOINTS) + 1, 2 * len(part_affinity.LIMBS))


class _Maps(NamedTuple):
    joints: Array
    affinities: Array


class OpenPose:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        path = openpose_weights(settings.weights)
        try:
            # To find clusters, the first stage is as good as the refined one, for two thirds of the work.
            glancer = _graph(path, settings, refined=settings.regions != "multi")
            self._glancer = open_engine(glancer, settings, glances=True)
            self._reader = open_engine(_graph(path, settings, refined=True), settings)
            (example,) = self._reader([np.zeros((64, 64, 3), np.uint8)])
        except (RuntimeError, LookupError) as error:
            if uses_torch(settings):  # its loader has checked the weights, so the fault is the device's
                raise
            raise WeightsError(f"{path} does not run as Lightweight OpenPose ({first_line(error)})") from error
        if tuple(sorted(map(len, example))) != _MAP_COUNTS:
            raise WeightsError(f"{path} is not Lightweight OpenPose; for a top-down model, use estimator onnx")
        self.device, self.description = settings.device, f"openpose on {self._reader.description}"

    def glance(self, frame: Frame) -> Glance:
        settings, everything = self.settings, geometry.whole(frame.size)
        size = at_height(everything, settings.glance_size or frame.size[1], STRIDE)
        if settings.regions == "multi":
            # In a portrait frame a person may be so tall that the network sees only their parts.
            across = max(frame.size[0], frame.size[1] * 3 // 4)
            size = geometry.scaled(frame.size, settings.glance_scale((across, frame.size[1])), STRIDE)
        (maps,) = _run(self._glancer, [frame.shrink(size)])
        heatmap = activity(maps.joints, settings.heat_threshold)
        if settings.regions == "single":
            return Glance(heatmap, single_region(heatmap, frame.size, settings.read_size, STRIDE))
        if settings.regions == "none":
            poses = _decode(maps, Crop(everything, size), MIN_JOINTS)
            return Glance(heatmap, Regions(everything[None], np.ones(1), [size]), poses)
        sketches = _decode(maps, Crop(everything, size), MIN_SKETCH_JOINTS)
        return Glance(
            heatmap, cluster_regions(heatmap, sketches, frame.size, settings.person_size, settings.pixel_budget)
        )

    def follow(self, expected: Poses, size: Size) -> Regions:
        return regions_around(expected, size, self.settings.person_size, self.settings.pixel_budget)

    def read(self, frame: Frame, regions: Regions) -> Poses:
        crops = [Crop.holding(box, size) for box, size in zip(regions.boxes, regions.sizes, strict=True)]
        answers = _run(self._reader, frame.crop(crops))
        return Poses.join([_decode(maps, crop, MIN_JOINTS) for maps, crop in zip(answers, crops, strict=True)])


def _run(engine: Engine, images: list[Image]) -> list[_Maps]:
    answers = (sorted(outputs, key=len) for outputs in engine(images))
    return [
        _Maps(heat[:-1] * _has_detail(image), fields) for image, (heat, fields) in zip(images, answers, strict=True)
    ]


def _has_detail(image: Image) -> Array:
    """Which cells have any contrast nearby. The network, in int8 above all, imagines joints in a blank sky or wall."""
    sparse = on_host(image[::4, ::4])
    contrast = cv2.morphologyEx(sparse, cv2.MORPH_GRADIENT, np.ones((8, 8), np.uint8))
    return contrast[1::2, 1::2].max(2) >= MIN_CONTRAST


def _decode(maps: _Maps, crop: Crop, min_joints: int) -> Poses:
    poses = part_affinity.decode(maps.joints, maps.affinities, min_joints)
    cells = Crop(crop.box, (maps.joints.shape[2], maps.joints.shape[1]))
    return Poses(np.dstack((cells.to_frame(poses.xy), poses.joints[..., 2])), poses.scores)


def _graph(path: Path, settings: Settings, refined: bool) -> TorchGraph | GraphFile:
    if path.suffix == ".xml" and not uses_torch(settings) and settings.precision == "auto" and cpu_has_int8():
        return GraphFile(path, stop_at=() if refined else _MAP_COUNTS)  # keeps Intel's int8 calibration
    if path.suffix not in (".xml", ".pth", ".pt", ".tar"):
        raise WeightsError(f"{path} is neither Intel's .xml nor upstream's .pth for Lightweight OpenPose")

    def build(_int8: bool) -> nn.Module:
        from hrpose_core.networks.openpose_weights import load_openpose

        network = load_openpose(path)
        if not refined:
            del network.refinements[:]
        return network

    return TorchGraph(path, build, "refined" if refined else "initial")

"""Which of a bag's topics are the camera, its depth and their calibrations."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Any, NamedTuple

from hrpose_core.errors import InputError
from hrpose_core.sources.protocols import TopicChoice
from hrpose_core.wire.depth_images import DEPTH_ENCODINGS, encoding_of
from hrpose_core.wire.topics import (
    CAMERA_INFO,
    DEPTH,
    DEPTH_INFO,
    IMAGE,
    INFO_TYPE,
    RAW_TYPE,
    camera_info_beside,
    frame_of,
    raw_twin,
    words_of,
)

DEPTH_WORDS = {"depth", "range", "distance"}
OTHER_MEASURES = {
    "confidence",
    "conf",
    "amplitude",
    "intensity",
    "disparity",
    "noise",
    "reflectivity",
    "signal",
    "mask",
}
"""Images that look like depth by their encoding, and are not."""
OTHER_LIGHT = {"ir", "infra", "infrared", "nearir", "thermal"}
NEARLY_ALL = 0.9


class Offer(NamedTuple):
    """A topic of images or of calibrations."""

    name: str
    message_type: str
    messages: int
    first: Any

    @property
    def frame(self) -> str:
        return frame_of(self.first.header)

    @property
    def words(self) -> set[str]:
        """The words in the last two parts of its name. The parts before them name the robot and the device."""
        return set(words_of("/".join(raw_twin(self.name).split("/")[-2:])))

    @property
    def is_depth(self) -> bool:
        """`mono16` is a grey camera's encoding too, so there the name decides."""
        encoding = encoding_of(self.first)
        is_named_so = bool(DEPTH_WORDS & set(words_of(self.name)))
        is_something_else = bool(self.words & (OTHER_MEASURES | OTHER_LIGHT))
        return encoding in DEPTH_ENCODINGS and (encoding != "mono16" or is_named_so) and not is_something_else


def choose_topics(offers: list[Offer], choice: TopicChoice) -> dict[str, str]:
    """Returns topic names by role. The InputError for a choice that is ambiguous or absent lists what there is."""
    images = [offer for offer in offers if offer.message_type != INFO_TYPE]
    infos = [offer for offer in offers if offer.message_type == INFO_TYPE]
    camera = _named(images, choice.image, "camera") if choice.image else _camera(images, choice.depth)
    others = [offer for offer in images if raw_twin(offer.name) != raw_twin(camera.name)]
    chosen: dict[str, Offer | None] = {IMAGE: camera}
    if choice.camera_info:
        chosen[CAMERA_INFO] = _named(infos, choice.camera_info, "camera_info")
    else:
        chosen[CAMERA_INFO] = _info(infos, camera, ask=True)
    if choice.depth != "none":
        chosen[DEPTH] = _named(others, choice.depth, "depth") if choice.depth else _depth(others, camera)
    if depth := chosen.get(DEPTH):
        own = [info for info in infos if info is not chosen[CAMERA_INFO]]
        shares_the_cameras = depth.frame == camera.frame and camera_info_beside(depth.name) not in [i.name for i in own]
        chosen[DEPTH_INFO] = None if shares_the_cameras else _info(own, depth, ask=False)
    return {role: offer.name for role, offer in chosen.items() if offer}


def _listed(offers: list[Offer]) -> str:
    return ", ".join(offer.name for offer in offers) or "none"


def _named(offers: list[Offer], name: str, kind: str) -> Offer:
    """A raw topic's name stands for its compressed twin too."""
    exact = [offer for offer in offers if offer.name.strip("/") == name.strip("/")]
    twins = _without_twins([offer for offer in offers if raw_twin(offer.name).strip("/") == name.strip("/")])
    if not exact + twins:
        raise InputError(f"no {kind} {name}. It offers: {_listed(offers)}")
    return (exact + twins)[0]


def _without_twins(offers: list[Offer]) -> list[Offer]:
    """Keeps one transport of each stream: the raw one, unless another holds many more of its frames."""
    streams = defaultdict(list)
    for offer in offers:
        streams[raw_twin(offer.name)].append(offer)
    best = []
    for twins in streams.values():
        most = max(offer.messages for offer in twins)
        whole = [offer for offer in twins if offer.messages >= NEARLY_ALL * most]
        best.append(max(whole, key=lambda offer: (offer.message_type == RAW_TYPE, offer.messages)))
    return best


def _without_strays(offers: list[Offer]) -> list[Offer]:
    return [offer for offer in offers if offer.messages > 1] or offers


def _camera(images: list[Offer], depth_topic: str) -> Offer:
    pictures = [
        offer
        for offer in images
        if not offer.is_depth
        and encoding_of(offer.first) not in ("16UC1", "32FC1")
        and offer.name.strip("/") != depth_topic.strip("/")
    ]
    # A depth camera's by-products, such as coloured depth, count only where there is nothing else.
    cameras = [offer for offer in pictures if not offer.words & (DEPTH_WORDS | OTHER_MEASURES | OTHER_LIGHT)]
    cameras = _without_strays(_without_twins(cameras or pictures))
    if len(cameras) != 1:
        problem = "several cameras; choose one with --topic" if cameras else "no camera topic"
        raise InputError(f"{problem}. Its image topics: {_listed(images)}")
    return cameras[0]


def _depth(images: list[Offer], camera: Offer) -> Offer | None:
    depths = _without_strays(_without_twins([offer for offer in images if offer.is_depth]))

    def fitness(offer: Offer) -> tuple[bool, bool, int]:
        shared_namespace = os.path.commonpath((f"/{offer.name}", f"/{camera.name}")).rstrip("/").count("/")
        return bool(DEPTH_WORDS & set(words_of(offer.name))), offer.frame == camera.frame, shared_namespace

    best = [offer for offer in depths if fitness(offer) == max(map(fitness, depths))]
    if len(best) > 1:
        raise InputError(f"several depth topics; choose one with --depth-topic, or give it `none`: {_listed(best)}")
    return best[0] if best else None


def _info(infos: list[Offer], image: Offer, ask: bool) -> Offer | None:
    """The one beside the image's topic, or else the one in its frame."""
    fitting = [info for info in infos if info.name == camera_info_beside(image.name)]
    in_its_frame = [info for info in infos if info.frame == image.frame]
    fitting = fitting or [info for info in in_its_frame if not info.words & DEPTH_WORDS] or in_its_frame
    if ask and len({(*info.first.k, *info.first.d, info.first.width) for info in fitting}) > 1:
        raise InputError(f"several calibrations; choose one with --camera-info-topic: {_listed(fitting)}")
    return fitting[0] if fitting else None

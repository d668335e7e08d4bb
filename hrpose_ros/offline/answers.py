"""Every frame of a recording through the pipeline and into 3D, as the node would take it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from hrpose_core import PosePipeline
from hrpose_core.depth.lifter import Lifter
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.settings import Settings
from hrpose_core.sinks.protocols import Answer
from hrpose_core.sources.protocols import Source
from hrpose_core.wire.topics import DEPTH, IMAGE
from hrpose_ros.offline.frames import GoodFrames

MAX_CAUSES = 5


class Answers:
    """`values` are settings of any group."""

    def __init__(self, source: Source, values: dict[str, Any], title: str | None = None) -> None:
        self.pipeline, self.frames = PosePipeline(**asdict(Settings.pick(values))), GoodFrames(source, title)
        topics = source.topics.get(IMAGE, ""), source.topics.get(DEPTH, "")
        self._lifter = self.pipeline.lifters[""] = Lifter(DepthSettings.pick(values), *topics)
        self._causes = Counter[str]()

    def __iter__(self) -> Iterator[Answer]:
        for number, (shot, frame) in enumerate(self.frames):
            if number == 0:
                self.pipeline.warm_up(frame)
            for role, message in shot.companions:
                self._lifter.offer(role, message)
            result = self.pipeline(frame, shot.stamp, header=shot.header)
            causes, problem = list(self._lifter.unplaced.values()), self._lifter.problem
            self._causes.update(causes)
            if problem and problem not in causes:  # it is told even if the floor or people's size made up for it
                self._causes[problem] += len(result.poses)
            yield Answer(shot, frame, result, self._lifter.lens_or_guess(result.size))

    @property
    def why_no_3d(self) -> list[str]:
        """The commonest causes so far."""
        return [f"{cause} ({poses} poses)" for cause, poses in self._causes.most_common(MAX_CAUSES) if poses]

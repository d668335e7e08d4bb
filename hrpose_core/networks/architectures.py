"""What a weights file says about its network. Needs no torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from hrpose_core.anatomy.skeleton import SKELETONS
from hrpose_core.arrays import Size
from hrpose_core.configuration.schema import Checked, setting
from hrpose_core.errors import SettingsError
from hrpose_core.imaging import geometry

SIZE_GRAIN = 32
"""Both networks halve their input five times."""

SCOUT_STRIDE = 4
HEIGHT_STEP = 64
MULTIPATH_ONLY = ("channels", "expansion", "attention", "worked_branches", "pooled_bins")


@dataclass(frozen=True)
class MPPoseArchitecture(Checked):
    network: ClassVar[str] = "mppose"

    backbone: str = setting(
        "multipath",
        "multipath is Peng et al.'s, shaped by channels, expansion, attention, worked_branches and pooled_bins; "
        "mobilenet is an ImageNet trunk of one shape.",
        choices=("multipath", "mobilenet"),
    )
    channels: int = setting(48, "Channels of the finest branch, a multiple of 8; each lower branch doubles.", (8, 128))
    height: int = setting(256, "Height of a crop, a multiple of 32.", (64, 512))
    width: int = setting(192, "Width of a crop, a multiple of 32.", (64, 512))
    least_height: int = setting(
        0, "mobilenet: small people get smaller crops, in steps of 64 down to this height; 0 is one size.", (0, 512)
    )
    skeleton: str = setting("coco", "The joints to find.", choices=tuple(SKELETONS))
    expansion: int = setting(5, "How much a CEAM block widens its worked half; 1 is no expansion.", (1, 8))
    attention: bool = setting(True, "Channel attention in the CEAM blocks.")
    worked_branches: int = setting(1, "How many of a stage's lowest branches have CEAM blocks.", (1, 4))
    pooled_bins: bool = setting(
        True, "Train the bins on row and column sums, and read joints from the maps; not in Peng et al."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        # A worked branch is halved once by its stage and three more times by a module's shuffles.
        grains = {"channels": 8 if self.worked_branches == 1 else 16, "height": SIZE_GRAIN, "width": SIZE_GRAIN}
        for name, grain in grains.items():
            if getattr(self, name) % grain:
                raise SettingsError(f"{name} must be a multiple of {grain}, not {getattr(self, name)}")
        for name in MULTIPATH_ONLY if self.backbone == "mobilenet" else ("least_height",):
            if getattr(self, name) != getattr(MPPoseArchitecture, name):
                raise SettingsError(f"backbone {self.backbone} does not use {name}")
        if self.least_height and not HEIGHT_STEP <= self.least_height <= self.height:
            raise SettingsError(f"least_height must be 0, or from {HEIGHT_STEP} to height, not {self.least_height}")

    @property
    def sizes(self) -> list[Size]:
        """The crop sizes that the network is trained on and reads, the smallest first."""
        heights = range(self.height, (self.least_height or self.height) - 1, -HEIGHT_STEP)[::-1]
        return [geometry.scaled((self.width, self.height), height / self.height, SIZE_GRAIN) for height in heights]

    @property
    def reads_bins(self) -> bool:
        """Pooled bins only help to train the maps: read apart, x and y may come from two different peaks."""
        return self.backbone == "multipath" and not self.pooled_bins


@dataclass(frozen=True)
class ScoutArchitecture(Checked):
    """The scout has one shape, and takes any size of image."""

    network: ClassVar[str] = "scout"


Architecture = MPPoseArchitecture | ScoutArchitecture
ARCHITECTURES: dict[str, type[Architecture]] = {"mppose": MPPoseArchitecture, "scout": ScoutArchitecture}

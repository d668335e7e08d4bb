"""The settings of a training run."""

from __future__ import annotations

from dataclasses import dataclass

from hrpose_core.configuration.schema import Checked, setting

FINE_TUNING_SHARE = 0.2


@dataclass(frozen=True)
class Recipe(Checked):
    """Everything that decides the result; a run resumes only with the same."""

    epochs: float = setting(30.0, "Passes over the people (mppose) or the photos (scout).", (0.0001, 10_000))
    batch: int = setting(48, "Samples a step.", (2, 4096))
    echoes: int = setting(
        1, "Steps that learn from each rendered batch, every second one mirrored; for a GPU that waits.", (1, 8)
    )
    optimiser: str = setting(
        "muon", "muon learns from far fewer samples; adam is the MPPose paper's.", choices=("muon", "adam")
    )
    rate: float = setting(
        0.003, "The highest learning rate; from other weights, the default is a fifth of this.", (1e-7, 1.0)
    )
    schedule: str = setting(
        "linear", "A short warm-up and a straight fall, or tenfold drops.", choices=("linear", "steps")
    )
    fall: float = setting(
        1.0, "With schedule linear: the share of the run over which the rate falls; before, it is level.", (0.0, 1.0)
    )
    drops: tuple[int, ...] = setting(
        (170, 200), "With schedule steps: the epochs at which the rate drops.", (1, 10_000)
    )
    seed: int = setting(0, "Seeds the first weights, the order and the augmentation.", (0, 2**31))
    holdout: float = setting(
        0.1, "Share of the photos kept for validation, unless --validation names others.", (0.0, 0.5)
    )
    frozen_norm: bool = setting(
        False,
        "Keep batch norm's statistics, as very small batches need; from other weights, on with several crop sizes.",
    )
    frozen_stem: bool = setting(True, "Leave the first four layers of a trained ImageNet trunk as they are.")
    precision: str = setting(
        "auto", "auto is bfloat16 where the processor or the GPU has it.", choices=("auto", "float32")
    )

    colour: float = setting(0.7, "Strength of colour changes.", (0.0, 2.0))
    poor_light: float = setting(0.1, "Share of samples made dark and noisy, and share blurred.", (0.0, 1.0))
    rotation: float = setting(30.0, "mppose: largest rotation in degrees.", (0.0, 180.0))
    upside_down: float = setting(0.015, "mppose: share of crops turned by any angle.", (0.0, 1.0))
    scale: float = setting(0.25, "mppose: largest change of a crop's size, as a share.", (0.0, 0.9))
    shift: float = setting(0.12, "mppose: largest shift of a crop, as a share of its size.", (0.0, 0.5))
    half_body: float = setting(0.2, "mppose: share of crops that show half of a person.", (0.0, 1.0))
    occlusion: float = setting(0.15, "mppose: share of crops with a patch painted over.", (0.0, 1.0))
    cut: float = setting(0.2, "mppose: share of crops in which the picture ends in mid-person.", (0.0, 1.0))
    bystander: float = setting(0.2, "mppose: share of crops with a piece of someone else in front.", (0.0, 1.0))
    clutter: float = setting(
        0.5, "mppose: share of crops with scenery, not a plain colour, in patches and beyond cuts.", (0.0, 1.0)
    )
    empty: float = setting(0.05, "mppose: share of crops without a person, which teach it to say so.", (0.0, 0.5))
    mosaic: int = setting(512, "scout: side of a training image, rounded down to a multiple of 32.", (128, 1024))
    lying: float = setting(0.06, "scout: share of photos turned on their side.", (0.0, 1.0))


@dataclass(frozen=True)
class Running(Checked):
    """How a run is carried out; these may change when it resumes."""

    device: str = setting("cpu", "Where to train.", choices=("cpu", "cuda"))
    compile: bool = setting(False, "Use torch.compile: minutes to start, then faster. It needs a C++ compiler.")
    workers: int = setting(0, "Processes that render samples; a GPU wants about eight.", (0, 256))
    checkpoint_seconds: float = setting(120.0, "Time between checkpoints.", (0.0, 86_400))
    validations: int = setting(
        10, "How many times a run writes its weights, validates them and draws its curves.", (1, 10_000)
    )

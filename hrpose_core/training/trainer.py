"""The training loop. Killed at any moment, the same command carries on to the same weights."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from hrpose_core.anatomy.skeleton import COCO, SKELETONS
from hrpose_core.engines.torch_engine import torch_device
from hrpose_core.errors import InputError, SettingsError
from hrpose_core.labels import Labels
from hrpose_core.networks.architectures import Architecture
from hrpose_core.networks.graphs import inference_graph
from hrpose_core.networks.layers import normalise
from hrpose_core.networks.quantisation import measure_ranges
from hrpose_core.support.files import write_atomically
from hrpose_core.support.heap import keep_freed_memory
from hrpose_core.training import ranks
from hrpose_core.training.batches import Batches
from hrpose_core.training.bfloat16 import has_bfloat16, speed_up_depthwise
from hrpose_core.training.curves import Curves, write_curves
from hrpose_core.training.optimiser import build_optimisers
from hrpose_core.training.pretrained import load_imagenet_trunk, start_from
from hrpose_core.training.recipe import Recipe, Running
from hrpose_core.training.run_folder import RunFolder
from hrpose_core.training.tasks import build_task
from hrpose_core.weights.storage import build_network, save_weights

VALIDATION = "validation AP"
WARM_UP_STEPS = 100
LARGEST_GRADIENT = 10.0
CURVE_POINTS = 500
CALIBRATION_IMAGES = 32


def _forward(network: nn.Module, bgr: Tensor) -> Any:
    return network(normalise(bgr))


class Trainer:
    """Without `validation`, the recipe's share of `labels` is held out."""

    def __init__(
        self,
        architecture: Architecture,
        recipe: Recipe,
        running: Running,
        labels: Labels,
        folder: Path,
        validation: Labels | None = None,
    ) -> None:
        self._recipe, self._running, self._device = recipe, running, ranks.own_device(torch_device(running.device))
        if recipe.batch % ranks.count():
            raise SettingsError(f"batch {recipe.batch} cannot be shared evenly among {ranks.count()} processes")
        skeleton = SKELETONS[getattr(architecture, "skeleton", COCO.name)]
        labels, self._validation = labels.with_skeleton(skeleton), validation and validation.with_skeleton(skeleton)
        if recipe.holdout and not validation:
            labels, self._validation = labels.split(recipe.holdout, recipe.seed)
        self._task = build_task(architecture, labels, recipe)
        if not len(self._task.samples):
            raise InputError("the labels have no person with joints")
        self._batches = Batches(self._task.samples, recipe)
        torch.manual_seed(recipe.seed)
        self._network = build_network(architecture).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._frozen = self._network.trunk.stem if recipe.frozen_stem and hasattr(self._network, "trunk") else None
        if self._frozen:
            self._frozen.requires_grad_(False)
        self._bfloat16 = recipe.precision == "auto" and has_bfloat16(self._device)
        if self._bfloat16 and self._device.type == "cpu":
            speed_up_depthwise(self._network)
        self._optimisers = build_optimisers(self._network, recipe.optimiser, recipe.rate)
        identity = {"network": architecture.network, "samples": len(self._task.samples)}
        self.folder = RunFolder(folder, architecture.network, identity | asdict(architecture) | asdict(recipe))
        self._samples_per_epoch = len(self._task.samples) * recipe.echoes
        self.step, self.steps = 0, math.ceil(recipe.epochs * self._samples_per_epoch / recipe.batch)
        self.curves: Curves = {}
        self.resumed = False

    def run(self, starts: Sequence[Path] = (), trunk: Path | None = None) -> None:
        """Resume from the checkpoint; or else begin, from the mean of the weights `starts` or an ImageNet `trunk`."""
        first = ranks.rank() == 0
        keep_freed_memory(megabytes=2000)
        torch.set_flush_denormal(True)  # the tails of Gaussian targets would slow a CPU tenfold
        with ranks.joined(self._device):
            self._restore(ranks.from_first((self.folder.load() or self._begin(starts, trunk)) if first else {}))
            self.resumed = self.step > 0
            if first and starts and self._validation and not self.curves:
                self._publish()  # the start competes for the best weights too
            learner, saved = ranks.together(self._network), time.monotonic()
            learner.train(not self._recipe.frozen_norm)
            if self._frozen:
                self._frozen.eval()
            forward = torch.compile(_forward, dynamic=False) if self._running.compile else _forward
            batches = self._batches.stream(range(self.step, self.steps), self._running.workers, self._device)
            with tqdm(
                batches, initial=self.step, total=self.steps, unit="step", mininterval=1, disable=not first
            ) as bar:
                for batch in bar:
                    figures = self._learn(partial(forward, learner), batch)
                    if first and self._is_due(CURVE_POINTS):
                        self._record(figures)
                        bar.set_postfix({name: points[-1][1] for name, points in self.curves.items()}, refresh=False)
                    if first and self._is_due(self._running.validations):
                        self._publish()
                    if first and (
                        self.step == self.steps or time.monotonic() - saved >= self._running.checkpoint_seconds
                    ):
                        self.folder.save(self._state())
                        saved = time.monotonic()

    def rate_share(self) -> float:
        """This step's learning rate, as a share of the highest."""
        if self._recipe.schedule == "steps":
            epoch = self.step * self._recipe.batch / self._samples_per_epoch
            return 0.1 ** sum(epoch >= drop for drop in self._recipe.drops)
        warming = (self.step + 1) / min(WARM_UP_STEPS, 0.1 * self.steps)
        falling = (1 - self.step / self.steps) / self._recipe.fall if self._recipe.fall else 1
        return min(warming, 1, falling)

    def _learn(self, forward: Callable[[Tensor], Any], batch: dict[str, Tensor]) -> dict[str, Tensor]:
        reduced = partial(torch.autocast, self._device.type, torch.bfloat16, enabled=self._bfloat16)
        with reduced():
            answer = forward(batch["image"])
        loss, figures = self._task.loss(answer, batch)
        self._network.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self._network.parameters(), LARGEST_GRADIENT).isfinite():
            raise SettingsError(f"training diverged at step {self.step}; start again with a lower rate")
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * self.rate_share()
            with reduced():  # for Muon's matrix products
                optimiser.step()
        self.step += 1
        return {"loss": loss} | figures

    def _is_due(self, times_per_run: int) -> bool:
        return self.step * times_per_run // self.steps > (self.step - 1) * times_per_run // self.steps

    def _record(self, figures: dict[str, Tensor]) -> None:
        for name, value in figures.items():
            self.curves.setdefault(name, []).append((self.step * self._recipe.batch, value.item()))

    def _publish(self) -> None:
        batches = [images.to(self._device) for images in self._batches.first_images(CALIBRATION_IMAGES)]
        ranges = measure_ranges(inference_graph(self._network), batches)
        save_weights(self.folder.last, self._network, ranges)
        if self._validation:
            score = self._task.validate(self.folder.last, self._validation, self._running.device)
            self._record({VALIDATION: torch.tensor(score)})
        scores = [score for _, score in self.curves.get(VALIDATION, [(0, 0.0)])]
        if scores[-1] == max(scores):
            write_atomically(self.folder.best, self.folder.last.read_bytes())
        write_curves(self.curves, self.folder.path)

    def _begin(self, starts: Sequence[Path], trunk: Path | None) -> dict[str, Any]:
        if starts:
            start_from(self._network, starts)
        if trunk:
            load_imagenet_trunk(self._network.trunk, trunk)
        self.folder.save(self._state())
        return self._state()

    def _state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        return {
            "step": self.step,
            "curves": self.curves,
            "network": self._network.state_dict(),
            "optimisers": optimisers,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.step, self.curves = state["step"], state["curves"]
        self._network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

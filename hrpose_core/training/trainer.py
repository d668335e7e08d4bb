"""The training loop. Killed at any moment, the same command carries on to the same weights."""

from __future__ import annotations

import io
import math
import time
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from hrpose_core.engines.torch_engine import torch_device
from hrpose_core.errors import InputError, SettingsError, WeightsError
from hrpose_core.files import write_atomically
from hrpose_core.labels import Labels
from hrpose_core.networks.architectures import Architecture
from hrpose_core.networks.graphs import inference_graph
from hrpose_core.networks.layers import normalise
from hrpose_core.networks.quantisation import measure_ranges
from hrpose_core.training.batches import Batches
from hrpose_core.training.curves import Curves, write_curves
from hrpose_core.training.optimiser import build_optimisers
from hrpose_core.training.pretrained import load_imagenet_trunk
from hrpose_core.training.recipe import Recipe, Running
from hrpose_core.training.tasks import build_task
from hrpose_core.weights.storage import build_network, load_weights, save_weights

CHECKPOINT_FORMAT = 1
WARM_UP_STEPS = 100
LARGEST_GRADIENT = 10.0
CURVE_POINTS = 500
CALIBRATION_IMAGES = 64


class Trainer:
    """Writes `<network>.safetensors`, `checkpoint.pt` and the curves into `folder`."""

    def __init__(
        self, architecture: Architecture, recipe: Recipe, running: Running, labels: Labels, folder: Path
    ) -> None:
        self._recipe, self._running, self._device = recipe, running, torch_device(running.device)
        self._task = build_task(architecture, labels, recipe)
        if not len(self._task.samples):
            raise InputError("the labels have no person with joints")
        self._batches = Batches(self._task.samples, recipe.batch, recipe.seed)
        torch.manual_seed(recipe.seed)
        self._network = build_network(architecture).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimisers = build_optimisers(self._network, recipe.optimiser, recipe.rate)
        self._identity = {"network": architecture.network, "samples": len(self._task.samples)}
        self._identity |= asdict(architecture) | asdict(recipe)
        self._folder, self._checkpoint = folder, folder / "checkpoint.pt"
        self.weights = folder / f"{architecture.network}.safetensors"
        self.step, self.steps = 0, math.ceil(recipe.epochs * len(self._task.samples) / recipe.batch)
        self.curves: Curves = {}

    def run(self, validation: Labels | None = None, start: Path | None = None, trunk: Path | None = None) -> None:
        """Resume from the checkpoint; or else begin, from the weights `start` or the scout's ImageNet `trunk`."""
        if self._checkpoint.exists():
            self._resume()
        elif self.weights.exists():
            raise InputError(f"{self.weights} is there without a checkpoint, and would be lost; choose another folder")
        else:
            if start:
                self._start_from(start)
            if trunk:
                load_imagenet_trunk(self._network.trunk, trunk)
            self._save_checkpoint()
        loader = DataLoader(
            self._batches, None, sampler=range(self.step, self.steps), num_workers=self._running.workers
        )
        saved = time.monotonic()
        with tqdm(loader, initial=self.step, total=self.steps, unit="step", mininterval=1) as progress:
            for batch in progress:
                figures = self._learn(batch)
                if self._is_due(CURVE_POINTS):
                    self._record(figures)
                    progress.set_postfix({name: points[-1][1] for name, points in self.curves.items()}, refresh=False)
                if self._is_due(self._running.validations):
                    self._publish(validation)
                if self.step == self.steps or time.monotonic() - saved >= self._running.checkpoint_seconds:
                    self._save_checkpoint()
                    saved = time.monotonic()

    def rate_share(self) -> float:
        """This step's learning rate, as a share of the highest."""
        if self._recipe.schedule == "steps":
            epoch = self.step * self._recipe.batch / len(self._task.samples)
            return 0.1 ** sum(epoch >= drop for drop in self._recipe.drops)
        return min((self.step + 1) / min(WARM_UP_STEPS, 0.1 * self.steps), 1 - self.step / self.steps)

    def _learn(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = {name: values.to(self._device) for name, values in batch.items()}
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._device.type == "cuda"):
            answer = self._network(normalise(batch["image"]))
        loss, figures = self._task.loss(answer, batch)
        self._network.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self._network.parameters(), LARGEST_GRADIENT).isfinite():
            raise SettingsError(f"training diverged at step {self.step}; start again with a lower rate")
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * self.rate_share()
            optimiser.step()
        self.step += 1
        return {"loss": loss} | figures

    def _is_due(self, times_a_run: int) -> bool:
        return self.step * times_a_run // self.steps > (self.step - 1) * times_a_run // self.steps

    def _record(self, figures: dict[str, Tensor]) -> None:
        for name, value in figures.items():
            self.curves.setdefault(name, []).append((self.step * self._recipe.batch, value.item()))

    def _publish(self, validation: Labels | None) -> None:
        steps = range(math.ceil(CALIBRATION_IMAGES / self._recipe.batch))
        images = torch.cat([self._batches[step]["image"] for step in steps])[:CALIBRATION_IMAGES]
        ranges = measure_ranges(inference_graph(self._network), images.to(self._device).split(4))
        save_weights(self.weights, self._network, ranges)
        if validation:
            self._record(
                {"validation AP": torch.tensor(self._task.validate(self.weights, validation, self._running.device))}
            )
        write_curves(self.curves, self._folder)

    def _start_from(self, path: Path) -> None:
        """The convolutions carry over between input sizes; the bins then start afresh."""
        tensors, own = load_weights(path, type(self._network.architecture))[0].state_dict(), self._network.state_dict()
        if any(tensors[name].shape != own[name].shape for name in own if "_bins." in name):
            tensors |= {name: value for name, value in own.items() if "_bins." in name}
        try:
            self._network.load_state_dict(tensors)
        except RuntimeError as error:
            raise WeightsError(
                f"{path} has another architecture than this run; only the input size may differ"
            ) from error

    def _save_checkpoint(self) -> None:
        state = {
            "format": CHECKPOINT_FORMAT,
            "identity": self._identity,
            "step": self.step,
            "curves": self.curves,
            "network": self._network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        content = io.BytesIO()
        torch.save(state, content)
        write_atomically(self._checkpoint, content.getvalue())

    def _resume(self) -> None:
        try:
            state = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
            version, identity = state["format"], state["identity"]
        except Exception as error:  # an unpickler fails in many ways
            raise InputError(f"{self._checkpoint} is damaged, or not a checkpoint of hrpose") from error
        if version > CHECKPOINT_FORMAT:
            raise InputError(f"{self._checkpoint} has format {version}, and needs a newer hrpose than this one")
        changed = [f"{name} {value}" for name, value in identity.items() if self._identity.get(name) != value]
        if changed:
            raise SettingsError(f"{self._folder} holds a run with {', '.join(changed)}; use those, or another folder")
        self.step, self.curves = state["step"], state["curves"]
        self._network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

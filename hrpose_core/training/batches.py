"""Batches as a function of the step alone, which is what makes a resumed run exact."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from hrpose_core.arrays import Array
from hrpose_core.training import ranks
from hrpose_core.training.pose_samples import PoseSamples
from hrpose_core.training.scout_samples import ScoutSamples


class Batches(Dataset[dict[str, Tensor]]):
    def __init__(self, samples: PoseSamples | ScoutSamples, size: int, seed: int) -> None:
        self._samples, self._size, self._seed = samples, size, seed
        self._epoch, self._order = -1, np.zeros(0, int)

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        """This rank's share of the step's batch."""
        numbers = range(step * self._size, (step + 1) * self._size)[ranks.rank() :: ranks.count()]
        samples = [self._render(number, step) for number in numbers]
        return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}

    def first_images(self, count: int) -> list[Tensor]:
        """Batches of four, which take the sizes in turn."""
        images = [torch.from_numpy(self._render(number, number // 4)["image"]) for number in range(count)]
        return [torch.stack(images[start : start + 4]) for start in range(0, count, 4)]

    def _render(self, number: int, step: int) -> dict[str, Array]:
        size = self._samples.sizes[step % len(self._samples.sizes)]
        return self._samples.render(self._shuffled(number), size, np.random.default_rng((self._seed, 0, number)))

    def _shuffled(self, number: int) -> int:
        epoch, place = divmod(number, len(self._samples))
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng((self._seed, 1, epoch)).permutation(len(self._samples))
        return int(self._order[place])

"""Batches as a function of the step alone, which is what makes a resumed run exact."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from hrpose_core.arrays import Array
from hrpose_core.training import ranks
from hrpose_core.training.pose_samples import PoseSamples
from hrpose_core.training.recipe import Recipe
from hrpose_core.training.scout_samples import ScoutSamples

ECHO_DELAY = 15
"""Rendered batches between one use of a batch and its next."""
Batch = dict[str, Tensor]


class Batches(Dataset[Batch]):
    def __init__(self, samples: PoseSamples | ScoutSamples, recipe: Recipe) -> None:
        self._samples, self._size, self._seed, self._echoes = samples, recipe.batch, recipe.seed, recipe.echoes
        self._epoch, self._order = -1, np.zeros(0, int)

    def __getitem__(self, index: int) -> Batch:
        """This rank's share of a newly rendered batch."""
        numbers = range(index * self._size, (index + 1) * self._size)[ranks.rank() :: ranks.count()]
        samples = [self._render(number, index) for number in numbers]
        return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}

    def stream(self, steps: range, workers: int, device: torch.device) -> Iterator[Batch]:
        """A batch for each step. Data echoing (Choi et al., 2019) feeds a GPU that is faster than the workers."""
        longest_delay = (self._echoes - 1) * ECHO_DELAY
        indices = range(max(steps.start // self._echoes - longest_delay, 0), math.ceil(steps.stop / self._echoes))
        loader = DataLoader(self, None, sampler=indices, num_workers=workers, pin_memory=device.type == "cuda")
        recent = deque[Batch](maxlen=longest_delay + 1)
        for index, rendered in enumerate(loader, indices.start):
            recent.appendleft({name: values.to(device, non_blocking=True) for name, values in rendered.items()})
            for echo in range(self._echoes):
                if index * self._echoes + echo in steps:
                    batch = recent[echo * ECHO_DELAY % (index + 1)]  # at a run's start, few batches are there yet
                    yield self._samples.mirrored(batch) if echo % 2 else batch

    def first_images(self, count: int) -> list[Tensor]:
        """Batches of four, which take the sizes in turn."""
        images = [torch.from_numpy(self._render(number, number // 4)["image"]) for number in range(count)]
        return [torch.stack(images[start : start + 4]) for start in range(0, count, 4)]

    def _render(self, number: int, batch: int) -> dict[str, Array]:
        size = self._samples.sizes[batch % len(self._samples.sizes)]
        return self._samples.render(self._shuffled(number), size, np.random.default_rng((self._seed, 0, number)))

    def _shuffled(self, number: int) -> int:
        epoch, place = divmod(number, len(self._samples))
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng((self._seed, 1, epoch)).permutation(len(self._samples))
        return int(self._order[place])

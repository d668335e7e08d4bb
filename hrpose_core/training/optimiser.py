"""Muon for the dense convolutions and AdamW for the rest: far fewer samples than Adam alone needs."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.93
# Shares of the learning rate. An ImageNet trunk and MPPose's bins start nearly right.
ADAM_SHARE, TRUNK_SHARE, BINS_SHARE = 0.6, 0.5, 0.02


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al., 2024). torch's own takes no convolution kernels."""

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        """The kernels of a group must have one shape: they are orthogonalised as one batch."""
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            kernels = group["params"]
            gradient = torch.stack([kernel.grad for kernel in kernels]).flatten(2)
            momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradient))
            updates = _orthogonalise(gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
            adam_like_rate = group["lr"] * 0.2 * max(gradient.shape[1:]) ** 0.5
            for kernel, update in zip(kernels, updates, strict=True):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=adam_like_rate)


def _orthogonalise(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring each matrix's singular values near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalise(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def build_optimisers(network: nn.Module, kind: str, rate: float) -> list[torch.optim.Optimizer]:
    """`kind` is `muon`, or `adam` as in the MPPose paper."""
    if kind == "adam":
        return [torch.optim.Adam(network.parameters(), rate)]
    dense, rest = defaultdict(list), defaultdict(list)
    for name, parameter in network.named_parameters():
        if not parameter.requires_grad:
            continue
        share = TRUNK_SHARE if name.startswith("trunk.") else 1
        if "_bins." in name:
            rest[BINS_SHARE, 0.0].append(parameter)
        elif parameter.ndim == 4 and parameter.shape[1] > 3 and not name.startswith(("out.", "head.maps.")):
            dense[share, parameter.shape].append(parameter)
        else:
            weight_decay = 0.05 if parameter.ndim > 1 else 0.0
            rest[ADAM_SHARE * share, weight_decay].append(parameter)
    muon = [{"params": group, "lr": share * rate} for (share, _), group in dense.items()]
    adam = [{"params": group, "lr": share * rate, "weight_decay": decay} for (share, decay), group in rest.items()]
    return [Muon(muon, weight_decay=0.06), torch.optim.AdamW(adam, betas=(0.9, 0.98), fused=True)]

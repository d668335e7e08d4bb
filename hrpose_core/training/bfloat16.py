"""Training in bfloat16, which on a CPU needs a way around two slow gradients of depthwise convolutions."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

STRIP = 3
"""The widest depthwise kernel whose gradient oneDNN has fast code for. Wider ones take 30 times as long."""


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def speed_up_depthwise(network: nn.Module) -> None:
    """Changes how gradients are computed, and neither the answers nor the parameters."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.__class__ = _DepthwiseConv


class _DepthwiseConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if not self.weight.requires_grad or self.bias is not None:  # folded for inference
            return super().forward(x)
        return _DepthwiseFunction.apply(x, self.weight.to(x.dtype), self.stride[0])


class _DepthwiseFunction(torch.autograd.Function):
    """A depthwise convolution with a square, odd kernel, padded by half of it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, kernel)
        ctx.stride = stride
        return F.conv2d(x, kernel, None, stride, kernel.shape[3] // 2, 1, len(kernel))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        x, kernel = ctx.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        return (
            _input_gradient(x, kernel, gradient, ctx.stride),
            _kernel_gradient(x, kernel.shape[3], gradient, ctx.stride),
            None,
        )


def _input_gradient(x: Tensor, kernel: Tensor, gradient: Tensor, stride: int) -> Tensor:
    """A forward convolution with the flipped kernel, of the gradient with zeros between its values."""
    spread = gradient
    if stride > 1:
        spread = torch.zeros_like(x)
        spread[:, :, ::stride, ::stride] = gradient
    return F.conv2d(spread, kernel.flip(2, 3), None, 1, kernel.shape[3] // 2, 1, len(kernel))


def _kernel_gradient(x: Tensor, side: int, gradient: Tensor, stride: int) -> Tensor:
    """Three columns of the kernel at a time, each from the columns of the input that they slide over."""
    channels, margin = x.shape[1], side // 2
    width = (gradient.shape[3] - 1) * stride + STRIP
    padded, strips = F.pad(x, (margin, margin + STRIP - 1, margin, margin)), []
    for column in range(0, side, STRIP):
        window = padded[..., column : column + width].contiguous(memory_format=torch.channels_last)
        strips.append(conv2d_weight(window, (channels, 1, side, STRIP), gradient, stride, 0, 1, channels))
    return torch.cat(strips, 3)[..., :side]

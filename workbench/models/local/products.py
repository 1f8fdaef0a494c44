"""Matrix products on an x86 CPU, through the oneDNN kernels that torch ships for its compiler.

torch's own linear layer lays its weights out afresh in every call, which takes longer than a product with a
few rows does. Here that is done once. The numbers in the weights do not change.
"""

import ctypes
import mmap
import sys
from functools import cache

import torch
from torch import Tensor, nn

LARGE = 1 << 21
"""Multiplications in a float32 product from which oneDNN's speed repays the cost of calling it."""


class Laid(nn.Module):
    """A linear layer whose weights lie in the order in which its kernel reads them."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 1)
        self.bias = bias

    def forward(self, rows: Tensor, then: str = "none") -> Tensor:
        """`then` is "swish" to apply SiLU to the result."""
        output: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            rows, self.weight, self.bias, then, [], ""
        )
        return output

    def joined(self, rows: Tensor, how: str, other: Tensor) -> Tensor:
        """The product, and in the same sweep an "add" or a "mul" with `other`."""
        output: Tensor = torch.ops.mkldnn._linear_pointwise.binary(rows, other, self.weight, self.bias, how)
        return output


@cache
def available(device: torch.device, dtype: torch.dtype) -> bool:
    """The kernels are private to torch, so they are tried before they are trusted."""
    if device.type != "cpu" or not torch.cpu.get_capabilities().get("avx2"):
        return False
    rows = torch.ones(1, 3, dtype=dtype)
    try:
        laid = Laid(torch.arange(6, dtype=dtype).view(2, 3))
        return bool(laid.joined(rows, "add", laid(rows)).tolist() == [[6, 24]])
    except (AttributeError, RuntimeError, TypeError):
        return False


def batched(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`. In float32 that uses MKL, which runs at half speed on AMD's processors."""
    large = left.shape[1] * right.shape[1] * right.shape[2] >= LARGE
    if not (large and left.dtype == torch.float32 and available(left.device, left.dtype)):
        return torch.bmm(left, right)
    product = torch.ops.mkldnn._linear_pointwise.default
    return torch.stack([product(a, b.T, None, "none", [], "") for a, b in zip(left, right, strict=True)])


def give_back(weight: Tensor) -> None:
    """Free a weight that will never be read again.

    Weights are read through one map of their file, whose pages stay with us while any of them is in use.
    """
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    size = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and size > 0 and weight.is_contiguous():
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)

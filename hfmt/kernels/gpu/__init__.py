"""Triton kernels for bfloat16 on a GPU."""

from hfmt.kernels.gpu.loss import loss_and_gradient
from hfmt.kernels.gpu.norm import add_and_norm
from hfmt.kernels.gpu.packed_attention import attend
from hfmt.kernels.gpu.projection import linear

__all__ = ["add_and_norm", "attend", "linear", "loss_and_gradient"]

"""numba kernels for training on a CPU, in float32 or bfloat16. Each runs on one core, and releases the interpreter."""

from hfmt.kernels.cpu.loss import loss_and_gradient
from hfmt.kernels.cpu.norm import add_and_norm
from hfmt.kernels.cpu.packed_attention import attend
from hfmt.kernels.cpu.projection import linear

__all__ = ["add_and_norm", "attend", "linear", "loss_and_gradient"]

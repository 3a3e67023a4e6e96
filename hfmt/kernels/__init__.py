"""Triton kernels for bfloat16 on a GPU. Each does in one pass what plain torch does elsewhere in several."""

"""Kernels that do in one pass what plain torch does in several. `gpu` and `cpu` export the same four functions."""

"""Numba's set-up, and what kernels need beyond it."""

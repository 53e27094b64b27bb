"""Gradient boosting as an algorithm. Its kernels are in `core/boost`."""

"""Algorithms, search, metrics and the model file. Knows nothing of HTTP or SQL."""

"""The algorithms. `base.py` says what one must provide, and `registry.py` lists them."""

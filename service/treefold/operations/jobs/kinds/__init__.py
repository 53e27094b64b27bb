"""How each kind of job is submitted and run. `registry.py` lists them."""

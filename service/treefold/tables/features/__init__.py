"""From typed columns and JSON rows to a model's matrix."""

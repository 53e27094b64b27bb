"""A stored model's report, and its scores on another dataset."""

"""Make a grown tree smaller."""

"""The node table that every algorithm fills."""

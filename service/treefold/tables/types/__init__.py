"""Give columns their types."""

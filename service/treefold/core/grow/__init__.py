"""Grow one tree with exact splits."""

"""Rows that a random split must not separate: copies, one subject's rows, neighbours in time."""

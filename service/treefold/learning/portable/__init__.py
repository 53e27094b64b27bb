"""A model as a file that another installation can import without trusting it."""

"""What a stored model is worth: its report, and its scores on another dataset."""

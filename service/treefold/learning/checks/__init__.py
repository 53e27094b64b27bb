"""What can make a score or a prediction misleading."""

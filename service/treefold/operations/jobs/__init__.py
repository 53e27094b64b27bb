"""Background jobs, whatever their kind."""

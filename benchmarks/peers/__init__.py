"""Other servers, set up as their users would set them up."""

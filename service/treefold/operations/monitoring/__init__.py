"""What live models are asked, and whether they are still right."""

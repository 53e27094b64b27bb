"""HTTP routes. They translate; operations decide."""

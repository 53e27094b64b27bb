"""Put the API, the dashboard and the workers together, and run them."""

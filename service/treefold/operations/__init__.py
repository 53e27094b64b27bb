"""Use cases, shared by the API, the dashboard and the worker. Each owns its transactions."""

"""Requests and responses, shared by the service and its client."""

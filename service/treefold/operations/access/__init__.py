"""API keys, browser sessions and idempotency keys."""

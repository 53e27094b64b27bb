"""Turn a request into a plan, or refuse it."""

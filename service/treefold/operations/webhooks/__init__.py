"""Tell other services what has happened, in the Standard Webhooks format."""

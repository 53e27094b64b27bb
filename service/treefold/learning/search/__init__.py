"""Run a plan: cross-validate its candidates, then fit and score the winner."""

# Schemathesis over every route, and API processes that are killed.
pytest -m slow tests/access

# Schemathesis over every route, and API processes that are killed.
pytest -m slow tests/api/test_schemathesis.py tests/api/middleware tests/server/test_serve.py

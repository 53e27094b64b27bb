# A model's whole life, on Postgres with two API processes.
. .ci/install-postgres.sh
TEST_DATABASE=postgres pytest -m slow tests/api/test_life_in_production.py

# The store, queue and API tests again, on a Postgres that they start.
. .ci/install-postgres.sh
TEST_DATABASE=postgres pytest tests/store tests/operations tests/worker tests/server tests/api

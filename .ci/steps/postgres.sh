# The store, queue, worker and API tests again, on a Postgres that they start.
if ! compgen -G '/usr/lib/postgresql/*/bin/pg_ctl' > /dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql
fi
TEST_DATABASE=postgres pytest tests/api

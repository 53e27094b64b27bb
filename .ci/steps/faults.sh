# Kills, outages, a short fault run, Dask, S3 and the Compose file.
. .ci/install-postgres.sh
tools="$(mktemp -d)"
trap 'rm -rf "$tools"' EXIT
micromamba create -q -y -p "$tools/env" -c conda-forge seaweedfs=4.18 docker-compose=5.5.1
PATH="$tools/env/bin:$PATH" pytest -m slow tests/store tests/operations tests/worker \
  tests/server/test_outages.py tests/server/test_compose.py

# Jobs on RHEL 9's SQLite, and on the newest Python for which every dependency has a wheel.
tools="$(mktemp -d)"
trap 'rm -rf "$tools"' EXIT
tests=(tests/store tests/worker tests/server/test_serve.py tests/api/middleware tests/test_released_data.py)

micromamba create -q -y -p "$tools/sqlite" -c conda-forge sqlite=3.34
(
  # The usual library comes second, for the few newer functions that Python links to and we never call.
  usual="$(ldd "$(python -c 'import _sqlite3; print(_sqlite3.__file__)')" | awk '/libsqlite3/ {print $3}')"
  export LD_PRELOAD="$tools/sqlite/lib/libsqlite3.so.0 $usual"
  python -c 'import sqlite3; assert sqlite3.sqlite_version_info[:2] == (3, 34)'
  pytest -q tests/store tests/test_released_data.py
)

micromamba create -q -y -p "$tools/python" -c conda-forge python=3.14 pip
"$tools/python/bin/python" -m pip install -q --no-compile -c constraints.txt \
  ".[postgres,cluster]" httpx2 hypothesis psutil pytest
PYTHONPATH=service NUMBA_CACHE_DIR="$tools/kernels" \
  "$tools/python/bin/python" -m pytest -q "${tests[@]}"

# Behind nginx, in front of PgBouncer, and on machines that are broken or read-only.
. .ci/install-postgres.sh
if ! { [ -x /usr/sbin/nginx ] && [ -x /usr/sbin/pgbouncer ] && command -v chromium && command -v openssl; } >/dev/null; then
  # The tests start their own, on loopback. This keeps apt from starting the system's.
  if [ ! -e /usr/sbin/policy-rc.d ]; then
    trap 'rm /usr/sbin/policy-rc.d' EXIT
    install -m 755 <(printf '#!/bin/sh\nexit 101\n') /usr/sbin/policy-rc.d
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium nginx-light openssl pgbouncer
fi
pytest -q -m slow tests/server/test_{proxies,connections,environments}.py tests/test_run_script.py

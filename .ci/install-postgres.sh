if ! compgen -G '/usr/lib/postgresql/*/bin/pg_ctl' > /dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql
fi

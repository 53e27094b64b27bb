# The dashboard is driven through Debian's Chromium and Firefox.
if ! { command -v chromium && command -v firefox-esr; } >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium firefox-esr fonts-dejavu-core
fi
pytest -q -m slow tests/dashboard

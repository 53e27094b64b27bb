# Trees are drawn by real programs: the DOT by Graphviz, and the SVG by Chromium.
if ! { command -v dot && command -v chromium; } >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium fonts-dejavu-core graphviz
fi
pytest -q -m slow tests/api/routes/test_trees.py

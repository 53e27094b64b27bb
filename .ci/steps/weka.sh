# C4.5 is compared with J48's published figures, on the example files of Debian's weka package.
if [ ! -d /usr/share/doc/weka/examples ]; then
  apt-get update -qq
  # Slim images leave documentation out, and the examples count as documentation.
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --reinstall --no-install-recommends \
    -o 'Dpkg::Options::=--path-include=/usr/share/doc/weka/*' weka
fi
pytest -q -m slow tests/learning/algorithms/test_quinlan.py

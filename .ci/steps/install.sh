# A built wheel and a git URL, each installed into a clean environment outside the checkout.
checkout="$PWD"
work="$(mktemp -d)"
server=""
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
if ! { command -v curl && command -v git; } >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends curl git
fi

pytest -q -m slow tests/cli tests/client tests/test_manual.py

unset PYTHONPATH "${!TREEFOLD_@}"
python -m build --outdir "$work/dist" . >/dev/null # The wheel is made from the sdist.

# A repository of the files as they are here, so that the step needs no history.
mkdir "$work/repository"
tar -xzf "$work"/dist/*.tar.gz -C "$work/repository" --strip-components 1
git -C "$work/repository" init -q
git -C "$work/repository" add -A
git -C "$work/repository" -c user.name=ci -c user.email=ci@localhost commit -qm "The checkout"

check_installed() {
  mkdir "$work/$1"
  cd "$work/$1"
  python -m venv --without-pip env
  python -m pip --python env/bin/python install -q --no-compile -c "$checkout/constraints.txt" "$2"
  cp "$checkout/examples/customers.csv" .

  env/bin/treefold train customers.csv --target churn >trained.txt
  grep "treefold predict customers FILE" trained.txt

  env/bin/treefold serve --port 0 >serve.txt &
  server=$!
  for _ in $(seq 300); do
    url="$(grep -o 'http://127.0.0.1:[0-9]*' serve.txt)" && break
    sleep 0.2
  done
  for page in / /docs /static/public/base.css; do
    curl -fsS --noproxy '*' -o page "${url:?The service did not start}$page"
    test -s page
  done
  curl -fsS --noproxy '*' -o page "$url/"
  grep -q customers page
  env/bin/treefold predict customers customers.csv --url "$url" --output answers.csv
  test "$(wc -l <answers.csv)" -eq 401
  kill "$server"
  wait "$server"
  server=""
  echo "Installed from the $1: train, serve and predict work."
}

check_installed wheel "$work"/dist/*.whl
check_installed git-url "git+file://$work/repository"

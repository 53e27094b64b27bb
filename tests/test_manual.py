"""The manual's `sh` and `python` blocks, run as they are written but for the port."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support.service import Service

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
RECIPES = re.findall(
    r"^## [^\n]*: (?:the )?(\w+)\n(.*?)(?=^## )",
    (ROOT / "docs/recipes.md").read_text(),
    re.DOTALL | re.MULTILINE,
)
# What the examples of each reference page print, once the guide has been followed.
PRINTED = {
    "reading-files": '"name":"age","type":"category"',
    "training": "Decision threshold",
    "algorithms": "[[1. 0. 0.]",
    "evaluating": "THEN churn =",
    "predicting": '"predictions":["Yes"]',
    "models": "imported@1",
    "monitoring": '"n_rows":1,',
    "interfaces": "probability_Yes",
}

needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="The examples use curl.")


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def assert_shows_what_is_printed(text, printed, simplify=str):
    """The lines of the `text` blocks are printed in their order, perhaps with others between."""
    remaining = iter(simplify(line).split() for line in printed.splitlines())
    shown = "".join(blocks_in(text, "text")).splitlines()
    assert shown
    for line in shown:
        assert line in ("", "...") or simplify(line).split() in remaining, line


@pytest.fixture
def follow(treefold_on_path, tmp_path, monkeypatch):
    """Runs a page's shell blocks and then its Python blocks, and gives what they print."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("no_proxy", "*")

    def run(text, service):
        monkeypatch.setenv("TREEFOLD_URL", service.url)
        text = text.replace("localhost:8000", f"localhost:{service.port}")
        # Installing and starting is how these tests came to be running.
        script = re.sub(r".*(run\.py|\.venv).*", "", "".join(blocks_in(text, "sh")))
        script = 'curl() { command curl --fail "$@"; }\n' + script
        commands = [["bash", "-euo", "pipefail", "-c", script]]
        commands += [[sys.executable, "-c", each] for each in blocks_in(text, "python")]
        return "".join(subprocess.check_output(each, cwd=tmp_path, text=True) for each in commands)

    return run


@needs_curl
def test_the_readme(follow, service, tmp_path):
    # Other tests of the shared service may have a model of that name.
    readme = (ROOT / "README.md").read_text().replace("customers", "readme")
    (tmp_path / "examples/customers.csv").rename(tmp_path / "examples/readme.csv")
    printed = follow(readme, service)
    assert '"state":"succeeded"' in printed and '"predictions":["Yes"]' in printed


@needs_curl
@pytest.mark.slow
def test_the_guide_and_then_the_reference_pages(follow, tmp_path):
    guide = (ROOT / "docs/guide.md").read_text()
    with Service(tmp_path / "data") as service:
        printed = follow(guide, service)
        # The guide shows the kind of output to expect, and promises no figures.
        assert_shows_what_is_printed(guide, printed, lambda line: re.sub(r"\d\.\d+", "0", line))
        assert '"predictions":["Yes"]' in printed and "200 match" in printed
        assert "churn@2" in printed
        predicted = pd.read_csv(tmp_path / "predictions.csv")
        both = predicted.merge(pd.read_csv(tmp_path / "examples/outcomes.csv"), on="customer_id")
        assert len(both) == 200 and (both["prediction"] == both["churn"]).mean() > 0.8

        # The reference pages take `churn` to be the guide's first version.
        service.http.put("/v1/models/churn/aliases/current", json={"version": 1}).raise_for_status()
        for page, expected in PRINTED.items():
            assert expected in follow((ROOT / f"docs/{page}.md").read_text(), service), page


@pytest.mark.parametrize("name", ["banknotes", "advertisements", "Titanic", "moons", "iris"])
def test_a_recipe_prints_what_it_says(follow, service, request, tmp_path, name):
    recipe = dict(RECIPES)[name]
    if name not in ("moons", "iris"):
        for file in (request.getfixturevalue("data") / "seeds").iterdir():
            (tmp_path / file.name).symlink_to(file.resolve())
    assert_shows_what_is_printed(recipe, follow(recipe, service))


def test_every_page_with_examples_is_run():
    with_examples = {page.stem for page in PAGES if blocks_in(page.read_text(), "(?:sh|python)")}
    assert with_examples - {"benchmarks"} == {"README", "guide", "recipes", *PRINTED}


def test_every_link_leads_to_a_page_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.is_file(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []

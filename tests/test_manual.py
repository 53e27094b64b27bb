"""The manual's commands, run as they are written but for the port."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
RECIPES = re.findall(
    r"^## [^\n]*: (?:the )?(\w+)\n(.*?)(?=^## )",
    (ROOT / "docs/recipes.md").read_text(),
    re.DOTALL | re.MULTILINE,
)


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(service, treefold_on_path, tmp_path, monkeypatch):
    """Runs a page's shell blocks and then its Python blocks, and gives what they print."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("TREEFOLD_URL", service.url)
    monkeypatch.setenv("no_proxy", "*")

    def run(text):
        text = text.replace("localhost:8000", f"localhost:{service.port}")
        # What run.py does is how these tests came to be running.
        scripts = [each for each in blocks_in(text, "sh") if "run.py" not in each]
        commands = [["bash", "-euo", "pipefail", "-c", each] for each in scripts]
        commands += [[sys.executable, "-c", each] for each in blocks_in(text, "python")]
        return "".join(subprocess.check_output(each, cwd=tmp_path, text=True) for each in commands)

    return run


@pytest.mark.skipif(not shutil.which("curl"), reason="The README's session needs curl.")
def test_the_readme(follow, tmp_path):
    # Other tests of the shared service may have a model of that name.
    readme = (ROOT / "README.md").read_text().replace("customers", "readme")
    (tmp_path / "examples/customers.csv").rename(tmp_path / "examples/readme.csv")
    printed = follow(readme)
    assert '"state":"succeeded"' in printed and '"predictions":["Yes"]' in printed
    assert "treefold predict churn FILE" in printed and "probability_Yes" in printed
    truth = pd.read_csv(tmp_path / "examples/readme.csv")["churn"]
    assert (pd.read_csv(tmp_path / "answers.csv")["prediction"] == truth).mean() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("client", "probability_Yes"),
        ("command-line", "Model small@1: cart"),
        ("thresholds", "Decision threshold"),
        ("effects", "Mean probability of Yes"),
    ],
)
def test_the_pages_of_the_client_and_the_command_line(follow, page, expected):
    assert expected in follow((ROOT / f"docs/{page}.md").read_text())


@pytest.mark.parametrize("name", ["banknotes", "advertisements", "Titanic", "moons", "iris"])
def test_a_recipe_prints_what_it_says(follow, request, tmp_path, name):
    recipe = dict(RECIPES)[name]
    if name not in ("moons", "iris"):
        for file in (request.getfixturevalue("data") / "seeds").iterdir():
            (tmp_path / file.name).symlink_to(file.resolve())
    printed = iter(line.split() for line in follow(recipe).splitlines())
    [promised] = blocks_in(recipe, "text")
    for line in promised.splitlines():
        assert line in ("", "...") or line.split() in printed, line


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []

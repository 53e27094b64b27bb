"""What the commands tell a person."""

import re
from datetime import datetime, timedelta

from tests.cli.test_commands import run, table  # noqa: F401
from tests.support.samples import customers
from tests.support.waiting import eventually

# ruff: noqa: F811


def test_a_small_grid_has_a_column_for_each_parameter_that_varies(run, table):
    options = "-t churn -a cart -g max_depth=1,2 -g criterion=gini --name cli-columns"
    told = run("train", table, *options.split()).stdout
    assert re.search(r"^rank +mean +std +train +max_depth$", told, re.MULTILINE)


def test_monitoring_says_when_the_rows_came(run, table, client):
    run("train", table, "-t", "churn", "-a", "cart", "--no-search", "--name", "cli-watched")
    assert run("models", "monitor", "cli-watched").stdout.startswith("No rows")
    run("predict", "cli-watched", table)
    eventually(lambda: client.monitoring("cli-watched").n_rows)
    told = run("models", "monitor", "cli-watched").stdout
    first = re.match(r"400 rows, predicted between (.+) and", told)[1]
    assert abs(datetime.now() - datetime.fromisoformat(first)) < timedelta(hours=3)


def test_merged_spellings_can_be_kept_apart_and_are_no_news_on_predict(run, table):
    frame = customers().assign(channel=["Direct", "Direct", "direct", "shop"] * 100)
    frame.to_csv(table, index=False)
    quick = ("train", table, "-t", "churn", "-a", "cart", "--no-search", "--name", "cli-spelt")
    assert "`features`" in run(*quick).stderr
    assert "Spellings" not in run("predict", "cli-spelt", table).stderr
    apart = run(*quick, "--types", "channel:text", "--features", "age,channel", "--json")
    assert apart["model"]["features"][-1]["categories"] == ["Direct", "direct", "shop"]

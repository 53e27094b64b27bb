"""The commands against a running service, and on their own."""

import io
import json
import re
import signal
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.support.samples import customers
from tests.support.service import environment_for, open_context
from treefold.cli import app
from treefold.cli.options import ReadingOptions
from treefold.operations.access import keys
from treefold.operations.datasets import datasets
from treefold.operations.jobs import jobs
from treefold.operations.jobs.kinds import training
from treefold.schemas.datasets import ReadOptions, UploadOptions
from treefold.schemas.jobs import JobFilters
from treefold.schemas.keys import KeyRequest
from treefold.schemas.training import TrainingRequest


@pytest.fixture
def run(service):
    def invoke(*arguments, status=0, **more):
        words = [str(each) for each in arguments]
        result = CliRunner().invoke(
            app, words, env={"TREEFOLD_URL": service.url}, catch_exceptions=False, **more
        )
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result

    return invoke


@pytest.fixture
def table(tmp_path):
    customers().to_csv(path := tmp_path / "customers.csv", index=False)
    return path


def test_options_reach_the_request(run, table):
    options = """--target churn --name cli-options -a cart -p criterion=entropy -p ccp_alpha=.001
        -g max_depth=1:4 -g max_leaf_nodes=4,none --exclude spend,region --scoring f1 --folds 3
        --positive-class No --holdout 0.25 --seed 7 --set nested=true --types age:category --json"""
    done = run("train", table, *options.split())
    assert done["model"]["request"] == {
        "dataset_id": done["dataset"]["id"],
        "target": "churn",
        "model_name": "cli-options",
        "algorithm": "cart",
        "params": {"criterion": "entropy", "ccp_alpha": 0.001},
        "grid": {"max_depth": {"start": 1, "stop": 4}, "max_leaf_nodes": [4, None]},
        "exclude": ["spend", "region"],
        "scoring": "f1",
        "cv": {"folds": 3},
        "positive_class": "No",
        "holdout": {"fraction": 0.25},
        "seed": 7,
        "nested": True,
    }
    assert done["dataset"]["columns"][0]["type"] == "category"
    assert (len(done["candidates"]), done["report"]["n_rows"]) == (6, 100)
    assert set(vars(ReadingOptions())) == set(ReadOptions.model_fields)


@pytest.mark.parametrize(
    "options",
    [
        "-t spend -a cart,extra_trees -g max_depth=2,3",
        "-t churn,plan -a cart --no-search",
        "-t age,spend -a cart --holdout none",
        "-t churn -a c45 --no-search --set tune_threshold=true",
    ],
)
def test_each_kind_of_model_is_reported(run, table, options):
    told = run("train", table, "--name", "cli-kinds", *options.split()).stdout
    assert ("Leaderboard" in told) == ("churn,plan" not in options)
    assert "Report" in told and "Importance" in told
    [ref] = re.findall(r"treefold predict (\S+)", told)
    assert run("models", "show", ref, "--json")["id"] == run("models", "--json")[0]["id"]


def test_a_cell_cannot_style_the_terminal_or_run_in_a_spreadsheet(run, tmp_path):
    labels = ["=1+1", "[red]a[/red] :smile:", "\x1b[2Jb\x9b"]
    frame = pd.DataFrame({"[/]x\x1b[1m": [0, 1, 2] * 20, "@note": "+x", "y": labels * 20})
    frame.to_parquet(path := tmp_path / "cli-text.parquet")
    told = run("train", path, "-t", "y", "-a", "cart", color=True).output
    told += run("models", "tree", "cli-text", color=True).output
    told += run("train", path, "-t", "\x1b[2J", status=1, color=True).output
    assert not {"\x1b", "\x9b"} & set(told)
    assert "[red]a[/red] :smile:" in told and r"\x1b[2Jb\x9b" in told
    run("models", "download", "cli-text", "-o", model := tmp_path / "model.joblib")
    served, offline = (
        run("predict", ref, path, "--keep", "@note").stdout for ref in ("cli-text", model)
    )
    assert served == offline
    assert pd.read_csv(io.StringIO(served))[["'@note", "prediction"]].iloc[0].tolist() == [
        "'+x",
        "'=1+1",
    ]


def test_the_life_of_a_model(run, client, table, tmp_path):
    dataset = run(
        "datasets", "upload", "-", "--name", "cli-life", "--json", input=table.read_bytes()
    )
    assert "cli-life" in run("datasets").stdout
    assert re.search(r"income +number +\d\d", run("datasets", "show", dataset["id"]).stdout)
    train = ("train", dataset["id"], "-t", "churn", "-a", "cart")
    first = run(*train, "-g", "max_depth=1,2", "--json")
    assert "treefold models promote cli-life@2" in run(*train).stdout
    assert run("models", "promote", "cli-life@2", "--json")["aliases"] == ["current"]
    assert re.search(r"cli-life@2 +current", run("models", "--name", "cli-life").stdout)
    assert "'churn' (classification)" in run("models", "show", "cli-life").stdout
    assert "80 held-out rows" in run("models", "report", "cli-life").stdout
    customers(seed=3).to_csv(later := tmp_path / "cli-later.csv", index=False)
    run("predict", "cli-life", later, "-o", answers := tmp_path / "answers.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(answers), client.predict("cli-life", customers(seed=3))
    )
    assert client.datasets(name=later.name) == []
    compared = run("models", "evaluate", "cli-life", later, "--compare-to", "cli-life@1").stdout
    assert "cli-life@1 has accuracy" in compared
    job = first["job"]["id"]
    assert job in run("jobs", "--kind", "search").stdout
    assert "held out" in run("jobs", "wait", job).stdout
    assert run("jobs", "candidates", job, "--json") == first["candidates"]
    assert "already succeeded" in run("jobs", "cancel", job, status=1).stderr
    run("models", "unalias", "cli-life")
    run("models", "delete", "cli-life@2")
    run("datasets", "delete", dataset["id"])
    assert [each.version for each in client.models(name="cli-life")] == [1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train {} -t chrun", "Did you mean 'churn'?"),
        ("train {}.gone -t churn", "There is no file"),
        ("train {} -t churn -p depth", "NAME=VALUE"),
        ("train {} -t churn --set target=3", "target"),
        ("predict nothing {}", "'nothing'"),
        ("predict {0} {0}", "not a Treefold model"),
        ("predict iris {0} -o {0}", "would replace"),
        ("predict iris {0} -o {0}.xlsx", "not .xlsx"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(run, client, table, command, message):
    before = client.datasets(name=table.name)
    result = run(*command.format(table).split(), status=1)
    [line] = result.stderr.splitlines()
    assert message in line and not result.stdout
    assert client.datasets(name=table.name) == before


def start(context, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "treefold", *map(str, arguments)],
        env=environment_for(context.settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell has its background jobs ignore Ctrl-C, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_without_a_service_it_needs_no_key_and_runs_only_its_own_job(context, table):
    keys.create_key(context, KeyRequest(scopes=["read"]))
    dataset = datasets.create_dataset(context, table, "other", UploadOptions())
    other = training.submit_training(
        context, TrainingRequest(dataset_id=dataset.id, target="churn")
    )
    with start(context, "train", table, "--target", "churn") as command:
        told, aside = command.communicate(timeout=300)
    assert command.returncode == 0, aside
    assert re.search("Leaderboard.*Report.*Model customers@1.*treefold predict", told, re.DOTALL)
    assert max(map(len, told.partition("Predict:")[0].splitlines())) <= 100
    assert re.search(r"^ +1  0\.\d+ .* max_leaf_nodes=\d+", told, re.MULTILINE)
    assert "splitter=random" in told
    dropped = [line for line in told.splitlines() if "Dropped " in line]
    assert dropped and all(line.split()[0] == "Dropped" for line in dropped)
    assert "n_estimators=" in told.partition("Model customers@1")[2]
    assert "early_stopping" not in told and "n_iter_no_change" not in told
    assert aside.startswith("Read 400 rows") and "\r" not in aside and "{" not in aside
    states = {job.id: job.state for job in jobs.list_jobs(context, JobFilters()).items}
    assert states.pop(other.id) == "queued" and list(states.values()) == ["succeeded"]


def test_ctrl_c_cancels_beside_a_running_service(service, client, table):
    with (
        open_context(service.data_dir) as context,
        start(context, "train", table, "-t", "churn", "-p", "n_estimators=10000") as command,
    ):
        [job] = re.findall(r"job_\w+", command.stderr.readline())
        command.send_signal(signal.SIGINT)
        _, aside = command.communicate(timeout=60)
    assert (command.returncode, aside) == (130, f"Cancelled {job}.\n")
    assert client.job(job).state == "cancelled"


def test_other_scores_stand_under_the_headline(run, table):
    pd.concat([customers()] * 2).to_csv(table, index=False)
    printed = run("train", table, "-t", "churn", "-a", "cart", "--no-search", "--name", "twice")
    assert re.search(r"^On a random split: accuracy 0\.9\d+$", printed.stdout, re.MULTILINE)

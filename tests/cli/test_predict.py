import json

from tests.cli.test_commands import run  # noqa: F401


def test_every_row_is_answered_by_a_stored_model_and_by_its_file(run, tmp_path):  # noqa: F811
    training, new = tmp_path / "cli-rows.csv", tmp_path / "new.csv"
    training.write_text("a,b,y\n" + "".join(f"{n % 9},{n % 7},{n % 9 > 4}\n" for n in range(60)))
    new.write_text("id,a,b\nx,1,2\n,,\ny,3,1\nz,4,4\nTotal,8,7\n")
    run("train", training, "-t", "y", "-a", "cart")
    run("models", "download", "cli-rows", "-o", model := tmp_path / "model.joblib")
    served, offline = (
        [
            *map(
                json.loads,
                run("predict", ref, new, "--keep", "id", "--format", "jsonl").stdout.split(),
            )
        ]
        for ref in ("cli-rows", model)
    )
    assert [row["id"] for row in served] == ["x", None, "y", "z", "Total"]
    assert [row["prediction"] for row in served] == [row["prediction"] for row in offline]
    assert (served[0]["prediction"], served[-1]["prediction"]) == (False, True)


def test_predictions_are_stored_under_an_id_column_but_not_by_a_model_file(run, tmp_path):  # noqa: F811
    table = tmp_path / "cli-ids.csv"
    table.write_text("case,a,y\n" + "".join(f"c{n},{n % 9},{n % 9 > 4}\n" for n in range(60)))
    run("train", table, "-t", "y", "-a", "cart", "--no-search")
    run("predict", "cli-ids", table, "--id-column", "case")
    recorded = run("models", "outcomes", "cli-ids", table, "--id-column", "case", "--json")
    assert recorded["n_matched"] == 60
    refused = run("predict", "model.joblib", table, "--id-column", "case", status=1)
    assert "A model file stores no predictions" in refused.stderr

"""first_schema.tar.gz holds a data directory that commit 112697b made, and what it answered.

Its table is `customers(80)`, and it was stopped with one job still queued.
"""

import json
import tarfile
from pathlib import Path

from tests.service import Service


def kept_part(now, then):
    """What today's answer holds of the fields that the old one had."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: kept_part(now.get(name), value) for name, value in then.items()}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(kept_part, now, then))
    return now


def test_the_first_data_directory_opens_whole_and_predicts_the_same(tmp_path):
    with tarfile.open(Path(__file__).with_name("first_schema.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    then = json.loads((tmp_path / "answers.json").read_text())
    with Service(tmp_path / "data", database_url=None, workers=1) as service:
        service.finish({"id": then["queued"]})
        answers = {path: service.http.get(path).json() for path in then["answers"]}
        models = answers["/v1/models"]
        assert models["items"].pop(0)["name"] == "late"
        models["total"] -= 1
        assert kept_part(answers, then["answers"]) == then["answers"]
        for ref, old in then["predictions"].items():
            new = service.predict(ref, then["rows"])
            for name in ("model_id", "predictions", "probabilities"):
                assert new.get(name) == old.get(name)

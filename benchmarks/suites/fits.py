"""Forest trainings, from POST to `succeeded`, against scikit-learn on all cores."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES, Case
from tests.service import Service


def compare(service: Service, name: str, case: Case) -> Line:
    matrix, answers = case.ordinal(), case.answers
    is_test = np.arange(len(answers)) % 5 == 0
    dataset, peer = service.upload(case.frame), RandomForestClassifier(n_jobs=-1)
    request = {
        "target": case.target,
        "holdout": {"rows": {"test": np.flatnonzero(is_test).tolist()}},
    }
    ours, theirs = median_seconds(
        {
            "ours": lambda: service.train(dataset, **request),
            "theirs": lambda: peer.fit(matrix[~is_test], answers[~is_test]),
        }
    ).values()
    accuracy = service.train(dataset, **request)["result"]["holdout"]["accuracy"]
    notes = f"accuracy {accuracy:.4f} against {peer.score(matrix[is_test], answers[is_test]):.4f}"
    return Line(name, ours, "scikit-learn", theirs, notes=notes)


def run(data: Path) -> Iterator[Line]:
    with running_service() as service:
        for name in ("adult", "letter"):
            yield compare(service, name, CASES[name](data))

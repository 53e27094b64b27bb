"""Grid searches, from POST to `succeeded`, against GridSearchCV on all cores."""

from collections.abc import Iterator
from pathlib import Path

from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES


def run(data: Path) -> Iterator[Line]:
    case = CASES["banknote"](data)
    grid = {"max_depth": list(range(1, 20)), "min_samples_split": list(range(2, 20))}
    peer = GridSearchCV(DecisionTreeClassifier(), grid, cv=KFold(5, shuffle=True), n_jobs=-1)
    matrix, answers = case.ordinal(), case.answers
    request = {"target": case.target, "algorithm": "cart", "cv": {"kind": "kfold"}, "holdout": None}
    with running_service() as service:
        dataset = service.upload(case.frame)
        ours, theirs = median_seconds(
            {
                "ours": lambda: service.search(dataset, grid=grid, **request),
                "theirs": lambda: peer.fit(matrix, answers),
            },
            repeats=3,
        ).values()
    yield Line("Banknote grid", ours, "GridSearchCV", theirs)

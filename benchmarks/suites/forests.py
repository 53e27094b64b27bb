"""Forest fits through the estimators, against the fastest peer on each table."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from benchmarks.measuring import Line, median_seconds
from benchmarks.peers import OURS, contenders, take
from benchmarks.tables import CASES, Case

# Tables, with the trees and the most rows to fit on.
WORK = {
    **dict.fromkeys(("saratoga", "chile", "advertisements", "telco", "lending_club"), (100, None)),
    **dict.fromkeys(("letter", "California housing", "adult"), (100, None)),
    "flights": (30, 20_000),
    "50,000 x 28 continuous": (100, None),
}


def compare(name: str, case: Case, n_trees: int, most_rows: int | None) -> Line:
    order = np.random.default_rng(0).permutation(len(case.frame))
    n_test = min(len(order) // 5, 10_000)
    train, test, answers = np.sort(order[n_test:][:most_rows]), order[:n_test], case.answers
    everyone, models = contenders(case, n_trees), {}

    def fit(who: str, inputs: object) -> None:
        models[who] = everyone[who].fit(inputs, answers[train])

    seconds = median_seconds(
        {who: partial(fit, who, take(each.inputs, train)) for who, each in everyone.items()},
        budget=3,
    )
    metric = r2_score if case.is_regression else accuracy_score
    scores = {
        who: metric(answers[test], each.predict(models[who], take(each.inputs, test)))
        for who, each in everyone.items()
    }
    ours = seconds.pop(OURS)
    fastest = min(seconds, key=seconds.__getitem__)
    peers = "; ".join(f"{who} {seconds[who] / ours:.1f}x, {scores[who]:.3f}" for who in seconds)
    notes = f"{'R2' if case.is_regression else 'Accuracy'} {scores[OURS]:.3f}. {peers}"
    return Line(
        f"{name}: {len(train):,} rows, {n_trees} trees",
        ours,
        fastest,
        seconds[fastest],
        notes=notes,
    )


def run(data: Path) -> Iterator[Line]:
    lines = []
    for name, size in WORK.items():
        lines.append(compare(name, CASES[name](data), *size))
        yield lines[-1]
    ours, theirs = (
        statistics.geometric_mean(getattr(line, side) for line in lines)
        for side in ("ours", "theirs")
    )
    yield Line("Geometric mean", ours, "the fastest on each", theirs)

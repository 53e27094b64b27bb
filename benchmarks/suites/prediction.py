"""Predicting 100,000 rows with 100 full-depth trees, in process, against the fastest peer.

Each of Treefold's calls is a model's first, so it pays for its set-up. The peers are timed warm.
"""

import pickle
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import Line, median_seconds
from benchmarks.peers import OURS, contenders, onnx_runtime, take
from benchmarks.tables import CASES, Case

TABLES = (
    *("adult", "letter", "California housing"),
    *("50,000 x 28 continuous", "10,000 x 56 continuous", "5,000 x 85 continuous"),
)
REPEATS = 5


def compare(name: str, case: Case) -> Line:
    rows = np.random.default_rng(0).integers(0, len(case.frame), 100_000)
    works = {}
    for who, each in contenders(case, n_trees=100).items():
        model, inputs = each.fit(each.inputs, case.answers), take(each.inputs, rows)
        works[who] = partial(each.predict, model, inputs)
        if who == OURS:
            unused = [pickle.loads(pickle.dumps(model)) for _ in range(1 + REPEATS)]
            works[who] = partial(_predict_with_next, iter(unused), inputs)
        if who == "scikit-learn":
            works["ONNX Runtime"] = partial(onnx_runtime(model, inputs), inputs)
    seconds = median_seconds(works, REPEATS, budget=2)
    ours = seconds.pop(OURS)
    fastest = min(seconds, key=seconds.__getitem__)
    notes = "; ".join(f"{who} {theirs / ours:.1f}x" for who, theirs in seconds.items())
    return Line(name, ours, fastest, seconds[fastest], notes=notes)


def _predict_with_next(models: Iterator, inputs: object) -> None:
    next(models).predict(inputs)


def run(data: Path) -> Iterator[Line]:
    for name in TABLES:
        yield compare(name, CASES[name](data))

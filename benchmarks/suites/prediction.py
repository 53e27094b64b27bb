"""Predicting 100,000 rows with 100 full-depth trees, in process, against the fastest peer."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import Line, median_seconds
from benchmarks.peers import OURS, contenders, onnx_runtime, take
from benchmarks.tables import CASES, Case


def compare(name: str, case: Case) -> Line:
    rows = np.random.default_rng(0).integers(0, len(case.frame), 100_000)
    works = {}
    for who, each in contenders(case, n_trees=100).items():
        model, inputs = each.fit(each.inputs, case.answers), take(each.inputs, rows)
        works[who] = partial(each.predict, model, inputs)
        if who == "scikit-learn":
            works["ONNX Runtime"] = partial(onnx_runtime(model, inputs), inputs)
    seconds = median_seconds(works, repeats=7, budget=5)
    ours = seconds.pop(OURS)
    fastest = min(seconds, key=seconds.__getitem__)
    notes = "; ".join(f"{who} {theirs / ours:.1f}x" for who, theirs in seconds.items())
    return Line(name, ours, fastest, seconds[fastest], notes=notes)


def run(data: Path) -> Iterator[Line]:
    for name in ("adult", "letter", "California housing", "100,000 x 28 continuous"):
        yield compare(name, CASES[name](data))

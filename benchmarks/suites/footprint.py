"""A fit's peak memory and its model's size, against scikit-learn. Reads Linux's /proc."""

import io
import multiprocessing
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
from sklearn import ensemble

import treefold
from benchmarks.measuring import Line
from benchmarks.tables import CASES

MIB = 1 << 20


def _memory(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _measure(
    is_ours: bool, matrix: np.ndarray, answers: np.ndarray, n_trees: int
) -> tuple[float, float]:
    """What the fit adds to a warm process that already holds the table, and the joblib file."""
    kind = "Regressor" if answers.dtype.kind == "f" else "Classifier"
    make = (
        getattr(treefold, f"Forest{kind}") if is_ours else getattr(ensemble, f"RandomForest{kind}")
    )
    make(2, n_jobs=-1).fit(matrix[:300], answers[:300])
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _memory("VmRSS")
    model = make(n_trees, n_jobs=-1).fit(matrix, answers)
    peak, file = _memory("VmHWM") - before, io.BytesIO()
    joblib.dump(model, file)
    return peak, file.tell() / MIB


def run(data: Path) -> Iterator[Line]:
    work = {
        "adult": 100,
        "letter": 100,
        "advertisements": 100,
        "California housing": 100,
        "flights": 10,
    }
    for name, n_trees in work.items():
        case, figures = CASES[name](data), []
        matrix = case.ordinal().astype(np.float32)  # scikit-learn would copy any other type.
        for is_ours in (True, False):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                figures.append(
                    fresh.submit(_measure, is_ours, matrix, case.answers, n_trees).result()
                )
        for what, ours, theirs in zip(("peak memory", "model file"), *figures, strict=True):
            yield Line(f"{name}, {n_trees} trees: {what}", ours, "scikit-learn", theirs, "MiB")

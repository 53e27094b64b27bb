"""Data that tests make for themselves."""

import numpy as np
import pandas as pd

from treefold.core.data.targets import class_targets, number_targets
from treefold.learning.algorithms.registry import make_learner
from treefold.learning.algorithms.training_data import TrainingData


def customers(n_rows=400, seed=0):
    """Numbers, categories and missing values; `churn` and `spend` follow from them, with noise."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, n_rows)
    plan = random.choice(["basic", "plus", "pro"], n_rows)
    income = random.normal(50, 15, n_rows).round(2)
    risk = (age < 35) * 2.0 + (plan == "basic") * 1.5 - income / 40 + random.normal(0, 0.5, n_rows)
    return pd.DataFrame(
        {
            "age": age,
            "plan": plan,
            "income": np.where(random.random(n_rows) < 0.1, np.nan, income),
            "region": random.choice(["north", "south", "east", "west", None], n_rows),
            "spend": (income * (1 + (plan == "pro")) + random.normal(0, 3, n_rows)).round(2),
            "churn": np.where(risk > 0.5, "Yes", "No"),
        }
    )


def mixed_matrix(random, n_rows, missing=True):
    """One column for each way of counting, and which of them are categories."""
    matrix = np.column_stack(
        [
            random.normal(size=n_rows),
            random.integers(0, 4, n_rows),
            random.integers(0, 40, n_rows),
            (random.random(n_rows) < 0.08) * random.integers(1, 4, n_rows),
            random.integers(0, 5, n_rows),
        ]
    )
    if missing:
        matrix[random.random(matrix.shape) < [0.1, 0.1, 0.1, 0.02, 0.1]] = np.nan
    known = ~np.isnan(matrix[:, 4])
    matrix[known, 4] = np.unique(matrix[known, 4], return_inverse=True)[1]
    return matrix, np.arange(5) == 4


def training_data(matrix, answers, is_category=None, weights=None):
    """Float answers are numbers, and whole ones are classes; a second axis is several targets."""
    lines = np.atleast_2d(answers.T)
    is_numbers = answers.dtype.kind == "f"
    return TrainingData.of(
        matrix,
        np.zeros(matrix.shape[1], bool) if is_category is None else is_category,
        number_targets(lines) if is_numbers else class_targets(lines, lines.max(axis=1) + 1),
        np.ones(len(matrix)) if weights is None else weights,
        n_threads=1,
    )


def learner_of(training, algorithm="cart", **params):
    task = "regression" if training.targets.is_regression else "classification"
    return make_learner(algorithm, task, params)


def fit(training, algorithm="cart", n_threads=1, seed=0, **params):
    learner = learner_of(training, algorithm, **params)
    return learner.fit(training, training.all_rows, seed, n_threads)

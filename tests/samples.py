"""Data that tests make for themselves."""

import numpy as np
import pandas as pd

from treefold.core.targets import class_targets, number_targets
from treefold.learning.fitting import fit_forest
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe
from treefold.schemas.parameters import resolve_parameters


def customers(n_rows=400, seed=0):
    """Numbers, categories and gaps; `churn` and `spend` follow from them, with noise."""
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


def mixed_matrix(random, n_rows, gaps=True):
    """One column for each way of tallying, and which of them are categories."""
    matrix = np.column_stack(
        [
            random.normal(size=n_rows),
            random.integers(0, 4, n_rows),
            random.integers(0, 40, n_rows),
            (random.random(n_rows) < 0.08) * random.integers(1, 4, n_rows),
            random.integers(0, 5, n_rows),
        ]
    )
    if gaps:
        matrix[random.random(matrix.shape) < [0.1, 0.1, 0.1, 0.02, 0.1]] = np.nan
    known = ~np.isnan(matrix[:, 4])
    matrix[known, 4] = np.unique(matrix[known, 4], return_inverse=True)[1]
    return matrix, np.arange(5) == 4


def problem_of(matrix, answers, is_category=None, weights=None):
    """Float answers are numbers, and whole ones are classes; a second axis is several targets."""
    lines = np.atleast_2d(answers.T)
    is_numbers = answers.dtype.kind == "f"
    return Problem.of(
        matrix,
        np.zeros(matrix.shape[1], bool) if is_category is None else is_category,
        number_targets(lines) if is_numbers else class_targets(lines, lines.max(axis=1) + 1),
        np.ones(len(matrix)) if weights is None else weights,
        n_threads=1,
    )


def recipe_of(problem, algorithm="cart", **params):
    task = "regression" if problem.targets.is_regression else "classification"
    return Recipe(algorithm, resolve_parameters(algorithm, task, params))


def fit(problem, algorithm="cart", n_threads=1, seed=0, **params):
    recipe = recipe_of(problem, algorithm, **params)
    return fit_forest(problem, recipe, problem.all_rows, seed, n_threads)

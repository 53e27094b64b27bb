import pytest

from treefold.learning.algorithms.base import TableSize
from treefold.learning.plan.candidates import choose_grids
from treefold.learning.search.expand_grid import count_candidates
from treefold.schemas.training import Plan, SearchRequest


def test_a_stored_plan_without_the_optional_fields_still_validates():
    plan = Plan.model_validate(
        {
            "dataset_id": "ds_1",
            "targets": ["y"],
            "features": ["x"],
            "categorical": [],
            "task": "regression",
            "algorithm": "cart",
            "params": {},
            "n_candidates": 2,
            "grid": {"max_depth": {"start": 1, "stop": 3, "step": 1}},
            "cv": {"kind": "kfold", "folds": 5, "column": None},
            "holdout": {"fraction": 0.2, "column": None, "rows": None},
            "refit_on_all": False,
            "scoring": "r2",
            "positive_class": None,
            "seed": 0,
            "model_name": "m",
        }
    )
    assert (count_candidates(plan.grids), plan.cv.repeats, plan.nested) == (2, 1, False)


@pytest.mark.parametrize(("n_rows", "n_candidates"), [(10**3, 18), (10**5, 9), (10**7, 4)])
def test_a_forests_default_grid_shrinks_on_large_tables(n_rows, n_candidates):
    request = SearchRequest(dataset_id="ds_1", target="y", algorithm="random_forest")
    _, grids = choose_grids(request, TableSize("regression", n_rows, 20, 1, 1), 10_000)
    assert count_candidates(grids) == n_candidates
    assert n_rows * 20 * grids[0].get("max_samples", [1])[0] <= 3_000_000


def test_the_automatic_search_keeps_to_the_limit_on_trees():
    request = SearchRequest(dataset_id="ds_1", target="y")
    _, grids = choose_grids(request, TableSize("regression", 1_000, 20, 1, 1), 300)
    assert max(grid.get("n_estimators", [0])[0] for grid in grids) == 300

import numpy as np
import pytest
from sklearn.metrics import f1_score

from treefold.core.data.targets import class_targets
from treefold.errors import InvalidInput
from treefold.learning.scores.metrics import GroundTruth
from treefold.learning.search.decision_threshold import best_threshold
from treefold.learning.search.expand_grid import expand
from treefold.learning.search.scoreboard import Scoreboard
from treefold.schemas.training import Range


def board_of(metric, scores):
    board = Scoreboard(metric, *np.shape(scores))
    for fold, column in enumerate(np.transpose(scores)):
        board.record(list(range(len(column))), fold, np.column_stack([column, column]))
    return board


@pytest.mark.parametrize(("metric", "ranks"), [("r2", [3, 2, 1]), ("rmse", [3, 1, 2])])
def test_a_candidate_without_a_score_ranks_last(metric, ranks):
    board = board_of(metric, [[np.nan, 0.99], [0.1, 0.2], [0.5, 0.6]])
    candidates = board.candidates([{}] * 3)
    assert [each["rank"] for each in candidates] == ranks
    assert (candidates[0]["mean"], candidates[0]["fold_scores"]) == (None, [None, 0.99])
    assert board.best() == ranks.index(1)


def test_a_search_without_any_valid_score_says_why():
    with pytest.raises(InvalidInput, match="r2 is undefined"):
        board_of("r2", [[np.nan, 1]]).best()


def test_one_standard_error_reaches_as_far_as_the_best_candidates_error():
    board = board_of("accuracy", [[0.79, 0.79], [0.81, 0.81], [0.8, 1.0], [np.nan, 1]])
    assert board.near_the_best(repeats=1) == [2, 1]


def test_a_sample_of_grids_is_distinct_in_grid_order_and_needs_no_expanding():
    grids = [{"a": [1, 2], "b": Range(start=0, stop=0.5, step=0.1)}, {"c": [None, "x"]}]
    every, some = expand(grids), expand(grids, 11, seed=3)
    assert len(some) == 11
    assert some == [each for each in every if each in some]
    huge = {name: Range(start=0, stop=10**9) for name in "abc"}
    assert len({tuple(each.values()) for each in expand(huge, 50)}) == 50


@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_is_the_best_of_all(positive):
    random = np.random.default_rng(0)
    second = random.random(200).round(2)
    classes, weights = (random.random(200) < second**2).astype(int), random.uniform(1, 2, 200)
    shares = np.column_stack([1 - second, second])

    def f1(threshold):
        return f1_score(
            classes == positive, shares[:, positive] >= threshold, sample_weight=weights
        )

    truth = GroundTruth(class_targets(classes[None], [2]), weights, positive)
    best = max(map(f1, np.unique(shares[:, positive])))
    assert f1(best_threshold("f1", shares, truth)) == pytest.approx(best)

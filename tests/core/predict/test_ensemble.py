from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from tests.support.samples import fit, mixed_matrix, training_data


@pytest.mark.parametrize(
    ("link", "expected"),
    [("identity", lambda x: x), ("exp", np.exp), ("softmax", partial(softmax, axis=1))],
)
def test_an_answer_is_the_link_of_the_base_plus_the_leaves(link, expected):
    matrix, is_category = mixed_matrix(np.random.default_rng(0), 700)
    forest = fit(
        training_data(matrix, np.arange(700) % 3, is_category), "extra_trees", n_estimators=4
    )
    summed = replace(forest, is_average=False, base=np.array([0.5, -1, 0]), link=link)
    margins = summed.base + 4 * forest.predict(matrix)
    np.testing.assert_allclose(summed.predict(matrix, n_threads=2), expected(margins))
    assert summed.approximation(1).trees.n_trees == 4
    assert forest.approximation(1).trees.n_trees == 1

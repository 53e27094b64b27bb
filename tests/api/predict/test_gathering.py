import asyncio

import numpy as np

from treefold.api.predict.gathering import Gatherer
from treefold.core.predict.sum_coded import FEW_ROWS


class Multiplier:
    """Stands in for a model, and refuses negative rows."""

    def __init__(self, factor):
        self.factor, self.sizes = factor, []

    def predict_values(self, matrix):
        self.sizes.append(len(matrix))
        if (matrix < 0).any():
            raise ValueError("negative")
        return matrix * self.factor


def in_one_turn(*requests, cancelled=(), gatherer=None):
    """Each request is a model and its rows' numbers. Gives their answers, or their errors' types."""
    gatherer = gatherer or Gatherer()

    async def answer(model, numbers):
        return (await gatherer.predict_values(model, np.array(numbers)[:, None]))[:, 0].tolist()

    async def run():
        tasks = [asyncio.create_task(answer(*each)) for each in requests]
        await asyncio.sleep(0)
        for place in cancelled:
            tasks[place].cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        assert not gatherer._open  # It would keep a deleted model in memory.
        return [each if isinstance(each, list) else type(each) for each in outcomes]

    return asyncio.run(run())


def test_each_model_predicts_once_and_each_request_gets_its_own_rows():
    double, triple = Multiplier(2), Multiplier(3)
    answers = in_one_turn((double, [1, 2]), (triple, [3]), (double, []), (double, [4]))
    assert answers == [[2, 4], [9], [], [8]]
    assert (double.sizes, triple.sizes) == ([3], [1])


def test_only_a_few_rows_are_gathered():
    model, numbers = Multiplier(1), [[number] for number in range(FEW_ROWS + 2)]
    assert in_one_turn(*((model, each) for each in numbers)) == numbers
    assert model.sizes == [FEW_ROWS, 2]


def test_gathering_pauses_after_many_lone_requests_and_starts_again():
    model, gatherer = Multiplier(1), Gatherer()
    for _ in range(100):
        in_one_turn((model, [1]), gatherer=gatherer)
    for _ in range(10):
        assert in_one_turn(*[(model, [2])] * 8, gatherer=gatherer) == [[2]] * 8
    assert model.sizes[:108] == [1] * 108 and model.sizes[-1] == 8


def test_a_failing_request_fails_alone():
    model = Multiplier(2)
    assert in_one_turn((model, [1]), (model, [-1]), (model, [3])) == [[2], ValueError, [6]]


def test_a_cancelled_request_leaves_the_others_their_answers():
    model = Multiplier(2)
    answers = in_one_turn((model, [1]), (model, [2]), (model, [3]), cancelled=[0])
    assert answers == [asyncio.CancelledError, [4], [6]]
    assert in_one_turn((model, [1]), cancelled=[0]) == [asyncio.CancelledError]

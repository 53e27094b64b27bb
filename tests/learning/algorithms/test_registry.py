from typing import get_args

from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.operations.jobs.kinds.registry import KINDS
from treefold.schemas.common import AlgorithmName
from treefold.schemas.jobs import JobKind


def test_the_api_names_every_algorithm_and_kind_of_job():
    assert set(ALGORITHMS) == set(get_args(AlgorithmName))
    assert set(KINDS) == set(get_args(JobKind))

"""The table of algorithms."""

from collections.abc import Iterable
from typing import Any

from treefold.errors import InvalidInput, suggest
from treefold.learning.algorithms.base import Algorithm
from treefold.learning.algorithms.boosting.algorithm import GradientBoosting
from treefold.learning.algorithms.forests import ExtraTrees, RandomForest, VotingForest
from treefold.learning.algorithms.single_trees import C45, Cart, Id3
from treefold.schemas.common import AlgorithmName, TaskType

Learner = Algorithm[Any]

ALGORITHMS: dict[AlgorithmName, type[Learner]] = {
    each.name: each
    for each in (GradientBoosting, RandomForest, Cart, ExtraTrees, C45, Id3, VotingForest)
}
_ACCEPTED = {name: frozenset(each.accepted) for name, each in ALGORITHMS.items()}


def make_learner(algorithm: AlgorithmName, task: TaskType, params: dict[str, Any]) -> Learner:
    if not params.keys() <= _ACCEPTED[algorithm]:
        check_parameter_names(params, [algorithm])
    return ALGORITHMS[algorithm].configure(task, params)


def check_parameter_names(names: Iterable[str], algorithms: list[AlgorithmName]) -> None:
    known = dict.fromkeys(
        name for algorithm in algorithms for name in ALGORITHMS[algorithm].accepted
    )
    for name in sorted(set(names) - known.keys()):
        owners = [other for other, each in ALGORITHMS.items() if name in each.accepted]
        raise InvalidInput(
            "unknown_parameter",
            f"{' or '.join(dict.fromkeys(algorithms))} has no parameter {name!r}. "
            + (f"It belongs to {', '.join(owners)}." if owners else suggest(name, known)),
            field=f"params.{name}",
        )

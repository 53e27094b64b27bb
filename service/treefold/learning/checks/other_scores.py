"""The winner's score under other conditions, where only the user knows which one is the real one.

The winner is fitted again for each, so that the figure compares with the headline. That is one fit
more, on a bounded sample, and only once a cheap check has found a reason.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from treefold.core.data.folds import hold_out, sample_of
from treefold.core.data.targets import Targets
from treefold.learning.algorithms.boosting.algorithm import GradientBoosting
from treefold.learning.algorithms.forests import RandomForest
from treefold.learning.algorithms.registry import Learner
from treefold.learning.related.probe import (
    FEWEST_ROWS,
    LAST_SHARE,
    Gap,
    Probe,
    measure,
    sample_groups,
)
from treefold.learning.scores.metrics import score, score_sign
from treefold.learning.scores.summary import finite
from treefold.learning.search.job_data import EncodedSplit, JobData
from treefold.learning.search.row_splits import Split
from treefold.learning.search.tasks import Finalist
from treefold.schemas.common import Notice
from treefold.schemas.results import OtherScore, TrainingResult
from treefold.schemas.training import Condition

# A larger table is sampled, down to this many rows or this share of them.
_ENOUGH_ROWS, _ENOUGH_SHARE = 50_000, 0.25
# The last rows are worth a word where they lose this share of the model's lead over the baseline.
_MUCH_WORSE = 0.1
_TREES_THAT_REMEMBER = 20


class OtherScores:
    def __init__(self, job_data: JobData, finalist: Finalist, result: TrainingResult) -> None:
        self._job_data, self._plan = job_data, job_data.plan
        self._candidate, self._learner = finalist.candidate, finalist.learner(job_data)
        self._result = result
        self._most_rows = max(_ENOUGH_ROWS, int(_ENOUGH_SHARE * len(job_data.rows)))

    def on_random_split(self, candidates: list[dict[str, Any]]) -> OtherScore | None:
        """After a split by group or time that the request did not ask for.

        A search on random folds might have had another winner: the candidate that remembers best.
        """
        job_data, related, seed = self._job_data, self._plan.related_rows, self._plan.seed
        if related is None or (keys := job_data.keys.related) is None:
            return None
        rows, values = job_data.rows, []
        for learner, most in (
            (self._learner, self._most_rows),
            (self._rival(candidates), _ENOUGH_ROWS),
        ):
            if learner is not None:
                split = self._at_random(rows[sample_groups(keys[rows], most, seed)])
                values.append(self._score(learner, split, is_random=True))
        known, sign = [each for each in values if each is not None], score_sign(self._plan.scoring)
        best = max(known, key=lambda value: sign * value, default=None)
        return self._entry("random_split", related.columns, best)

    def on_last_rows(self) -> OtherScore | None:
        """After a random split that the request did not ask for: the file may be in time order."""
        headline, baseline = self._result.headline, self._result.baseline[self._plan.scoring]
        is_open = self._plan.split_choice != "stated" and self._job_data.keys.related is None
        if not is_open or headline is None or baseline is None or not self._last_rows_differ():
            return None
        rows = self._job_data.rows
        earlier, last = np.split(rows, [round((1 - LAST_SHARE) * len(rows))])
        value = self._score(self._learner, Split(self._some(earlier), rows[:0], self._some(last)))
        if value is None:
            return None
        loss = score_sign(self._plan.scoring) * (headline - value)
        is_much = loss > _MUCH_WORSE * abs(headline - baseline)
        return self._entry("last_rows", [], value) if is_much else None

    def without(self, columns: list[str]) -> OtherScore | None:
        """On the job's own held-out rows, or else on its last fold."""
        if not columns:
            return None
        (train, validation, test), folds = self._job_data.split, self._job_data.folds
        if self._result.held_out_part is None and folds:
            train, test = train[folds[-1].train], train[folds[-1].test]
        elif self._result.held_out_part is None:
            train, _, test = self._at_random(train)
        split = Split(self._some(train), validation, self._some(test if len(test) else validation))
        value = self._score(self._with_rounds_open(), split, blanked=columns)
        return self._entry("without_columns", columns, value)

    def _with_rounds_open(self) -> Learner:
        """A leak is learnt in a few rounds, so a booster must find its number again without one."""
        learners = self._job_data.learners
        winner = learners[self._candidate]  # As it was before the folds settled its rounds.
        rounds = {each.n_trees for each in learners if each.growth_key == winner.growth_key}
        if isinstance(winner, GradientBoosting) and len(rounds) > 1:
            return winner.with_params({"n_estimators": max(rounds), "early_stopping": True})
        return winner

    def _rival(self, candidates: list[dict[str, Any]]) -> Learner | None:
        if self._plan.algorithm == "auto":
            # Its boosters would run for thousands of rounds to remember as much as this forest.
            params = {"n_estimators": _TREES_THAT_REMEMBER, "max_features": "sqrt"}
            return RandomForest.configure(self._plan.task, params)
        sign = score_sign(self._plan.ranking_metric)
        fits = [
            -np.inf if each["train_mean"] is None else sign * each["train_mean"]
            for each in candidates
        ]
        return self._job_data.learners[int(np.argmax(fits))] if len(fits) > 1 else None

    def _last_rows_differ(self) -> bool:
        data, seed = self._job_data.training.data, self._plan.seed
        if len(data.matrix) < FEWEST_ROWS or _is_sorted_by_target(data.targets):
            return False

        def gap_on(n_rows: int) -> Gap:
            some, n_threads = sample_of(len(data.matrix), n_rows, seed), self._job_data.n_threads
            probe = Probe(
                data.matrix[some], data.targets.take(some), seed, n_threads, for_time=True
            )
            return probe.gap_on_last(some)

        return measure(gap_on, len(data.matrix)).flatters

    def _some(self, rows: np.ndarray) -> np.ndarray:
        return rows[sample_of(len(rows), self._most_rows, self._plan.seed)]

    def _at_random(self, rows: np.ndarray) -> Split:
        holdout, strata = self._plan.holdout, self._job_data.strata
        fraction = holdout.fraction if holdout and holdout.fraction else LAST_SHARE
        classes = None if strata is None else strata[rows]
        train, test = hold_out(len(rows), fraction, self._plan.seed, classes)
        return Split(rows[train], rows[:0], rows[test])

    def _score(
        self, learner: Learner, split: Split, blanked: Collection[str] = (), is_random: bool = False
    ) -> float | None:
        job_data, n_threads = self._job_data, self._job_data.n_threads
        if not len(split.test):
            return None
        training = EncodedSplit(job_data, split.train, split.validation, blanked)
        data = replace(training.data, groups=None, times=None) if is_random else training.data
        ensemble = learner.fit(data, data.all_rows, self._plan.seed, n_threads)
        matrix = training.encoder.encode_table(job_data.table, split.test).matrix
        truth = job_data.truth.take(split.test)._replace(threshold=self._result.threshold)
        return finite(
            score(self._plan.scoring, ensemble.predict(matrix, n_threads)[None], truth)[0]
        )

    def _entry(
        self, condition: Condition, columns: list[str], value: float | None
    ) -> OtherScore | None:
        if value is None:
            return None
        return OtherScore(
            condition=condition, columns=columns, metric=self._plan.scoring, value=value
        )


def _is_sorted_by_target(targets: Targets) -> bool:
    """The last rows of such a file are of another class or size, which says nothing of time."""
    if targets.is_regression:
        return any(np.ptp(np.sign(np.diff(line))) < 2 for line in targets.numbers)
    return any(np.count_nonzero(np.diff(line)) < 2 * targets.n_slots for line in targets.labels)


def warn_of_last_rows(other: OtherScore, headline: float | None) -> Notice:
    return Notice(
        code="last_rows_differ",
        message=f"The file's last rows, predicted from those above them, get {other.metric} "
        f"{other.value:.3g} where random ones get {headline:.3g}; if the file is in time order, "
        "set cv.kind 'time'.",
    )

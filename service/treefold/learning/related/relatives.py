"""Propose ways in which rows may be related, and pick the one that a random split hides most."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from treefold.core.data.folds import sample_of
from treefold.learning.related.copies import Copies, standardised
from treefold.learning.related.dates import (
    date_columns,
    is_lone_year,
    is_nearly_sorted,
    number_times,
    read_times,
)
from treefold.learning.related.keys import encode_features, number_subjects, without_dates
from treefold.learning.related.names import is_named_as_id, words_in
from treefold.learning.related.probe import (
    FEWEST_ROWS,
    MOST_OF_A_GROUP,
    SAMPLE_ROWS,
    Gap,
    Probe,
    measure,
    sample_groups,
)
from treefold.learning.related.subjects import behaves_as_identifier, repeats, subject_columns
from treefold.learning.search.job_data import JobData
from treefold.schemas.training import Plan, RelatedRows
from treefold.tables.features.encoder import Encoder
from treefold.tables.types.dates import DAY

_MOST_PROBED = 2  # Of each sort: named identifiers, other columns, and dates.
_ROWS_SEARCHED = 4_500
_FEWEST_WITH_COPIES, _NEARLY_ALL = 0.02, 0.9
_PERIODS, _FEWEST_IN_A_PERIOD = 100, 4
# A grouping must hide this many times what a plainer one does, to be preferred to it.
_MARGIN = 1.3
_N_ERAS = 5  # About as many as a split by time has.
# Like rows at different times also come about naturally, and then they will again.
_LEAST_FOR_COPIES_OVER_TIME = 0.15
_LEAST_DRIFT, _RESTATED = 0.1, 0.9
_SEASONS_RECUR = 540 * DAY
# New rows are not born later than the old ones.
_BIRTH_WORDS = {"birth", "born", "dob", "birthday", "birthdate"}


class _Finding(NamedTuple):
    related: RelatedRows
    gap: float
    rows: np.ndarray  # The positions that `keys` is for: all, or a sample.
    keys: np.ndarray


def taken_columns(plan: Plan) -> set[str]:
    names = (*plan.targets, plan.weight, plan.holdout.column if plan.holdout else None)
    return {name for name in names if name is not None}


class Relatives:
    """Rows are positions among those that the open split divides."""

    def __init__(self, job_data: JobData) -> None:
        self._job_data, self._plan, self._table = job_data, job_data.plan, job_data.table
        is_drawn = self._plan.holdout is None or self._plan.holdout.fraction
        self._rows = job_data.rows if is_drawn else job_data.split.train
        self._all = np.arange(len(self._rows))
        self._subjects = subject_columns(
            self._table.columns, self._table.n_rows, taken_columns(self._plan)
        )

    def find(self) -> RelatedRows | None:
        date, date_gap = self._sorted_date(), 0.0
        if len(self._rows) >= FEWEST_ROWS:
            grouping = self._by_named_identifier(date is not None) or self._by_likeness()
            dates = [each for each in self._dates if date in (None, each[0])]
            # A sorted date is measured only to weigh it against a grouping.
            if (grouping or not date) and (finding := self._by_date(dates, grouping)):
                date, date_gap = finding.related, finding.gap
            if grouping and (date is None or self._outweighs(grouping, date, date_gap)):
                return grouping.related
        return date or self._beyond_doubt()

    def _beyond_doubt(self) -> RelatedRows | None:
        """Relatives that need no measuring, which a small table would not bear out."""
        if self._plan.split_choice == "kept":
            return None
        for column in self._subjects:
            is_plain = is_named_as_id(column.name) and repeats(column, self._table.n_rows)
            if is_plain and column.name not in self._plan.features:
                return RelatedRows(by="identifier", columns=[column.name])
        is_repeated = self._copies is not None and self._copies.is_repeated_whole()
        return RelatedRows(by="copies") if is_repeated else None

    def _by_named_identifier(self, is_sorted: bool) -> _Finding | None:
        """In a table sorted by date, a long run of one identifier is a series to be continued."""
        n_rows = self._table.n_rows
        return self._by_first_of(
            column.name
            for column in self._subjects
            if is_named_as_id(column.name) and (repeats(column, n_rows) or not is_sorted)
        )

    def _by_likeness(self) -> _Finding | None:
        copies = self._by_copies()
        if copies and _share_with_relatives(copies.keys) >= _NEARLY_ALL:
            return copies
        names = (column.name for column in self._subjects)
        other = self._by_first_of(filter(self._behaves_as_identifier, names))
        return other if other and (not copies or other.gap > _MARGIN * copies.gap) else copies

    def _behaves_as_identifier(self, name: str) -> bool:
        if is_named_as_id(name) or any(name in date.columns for date, _ in self._dates):
            return False
        groups = number_subjects(self._table, name)[self._rows]
        some = sample_groups(groups, SAMPLE_ROWS, self._plan.seed)
        targets = self._job_data.truth.targets.take(self._rows[some])
        return behaves_as_identifier(
            groups[some], self._matrix_of(some, self._columns_of([name])), targets
        )

    def _by_first_of(self, names: Iterable[str]) -> _Finding | None:
        for name in islice(names, _MOST_PROBED):
            related = RelatedRows(by="identifier", columns=[name])
            groups = number_subjects(self._table, name)[self._rows]
            if finding := self._by_groups(related, self._all, groups):
                return finding
        return None

    def _by_copies(self) -> _Finding | None:
        if self._copies is None:
            return None
        rows, groups = self._copies.sample(_ROWS_SEARCHED)
        if _share_with_relatives(groups) < _FEWEST_WITH_COPIES:
            return None
        return self._by_groups(RelatedRows(by="copies"), rows, groups)

    def _by_groups(
        self, related: RelatedRows, rows: np.ndarray, groups: np.ndarray
    ) -> _Finding | None:
        def gap_on(n_rows: int) -> Gap:
            some = sample_groups(groups, n_rows, self._plan.seed)
            probe = self._probe(rows[some], self._columns_of(related.columns))
            return probe.gap_by_group(groups[some], is_pilot=n_rows < SAMPLE_ROWS)

        gap = measure(gap_on, len(rows))
        return _Finding(related, gap.size, rows, groups) if gap.flatters else None

    def _outweighs(self, grouping: _Finding, date: RelatedRows, date_gap: float) -> bool:
        """The harder split wins, but time order serves both ends if relatives are close in time."""
        least = _LEAST_FOR_COPIES_OVER_TIME if grouping.related.by == "copies" else 0
        if grouping.gap < max(least, date_gap):
            return False
        times = next(times[grouping.rows] for each, times in self._dates if each == date)
        eras = np.searchsorted(np.quantile(times, np.arange(1, _N_ERAS) / _N_ERAS), times)
        within = self._by_groups(grouping.related, grouping.rows, grouping.keys * _N_ERAS + eras)
        return within is None or _MARGIN * within.gap < grouping.gap

    def _by_date(
        self, dates: list[tuple[RelatedRows, np.ndarray]], grouping: _Finding | None
    ) -> _Finding | None:
        """With one row for each group and time, so that copies do not pass for neighbours."""
        for related, all_times in dates[:_MOST_PROBED]:
            rows = self._all
            if grouping:
                pairs = grouping.keys * (all_times.max() + 1) + all_times[grouping.rows]
                rows = grouping.rows[np.unique(pairs, return_index=True)[1]]
            times = all_times[rows]
            if len(rows) >= FEWEST_ROWS and (gap := self._gap_in_time(rows, times)).flatters:
                return _Finding(related, gap.size, rows, times)
        return None

    def _gap_in_time(self, rows: np.ndarray, times: np.ndarray) -> Gap:
        """Periods may shift the target, or change how it follows from the features."""
        length = min(max(len(rows) // _PERIODS, _FEWEST_IN_A_PERIOD), MOST_OF_A_GROUP)
        sizes, is_passing, seed = np.bincount(times), self._passing_parts(), self._plan.seed
        periods = ((np.cumsum(sizes) - sizes) // length)[times]

        def shift_on(n_rows: int) -> Gap:
            some = sample_groups(periods, n_rows, seed)
            return self._probe(rows[some], is_passing, for_time=True).gap_by_period(periods[some])

        def drift_on(n_rows: int) -> Gap:
            some = sample_of(len(rows), n_rows, seed)
            probe = self._probe(rows[some], np.zeros_like(is_passing), for_time=True)
            return probe.gap_on_last(times[some], _LEAST_DRIFT)

        if (shift := measure(shift_on, len(rows))).flatters:
            return shift
        # A date that a feature restates, as tenure does the day of joining, is only an attribute.
        some = sample_of(len(rows), SAMPLE_ROWS, seed)
        ranks, others = standardised(times[some] * 1.0), self._matrix_of(rows[some], is_passing).T
        is_restated = any(abs((ranks * standardised(each)).mean()) > _RESTATED for each in others)
        return shift if is_restated else measure(drift_on, len(rows))

    def _sorted_date(self) -> RelatedRows | None:
        if self._plan.related_rows or self._plan.split_choice == "kept":
            return self._plan.related_rows
        for related, times in self._dates:
            if not is_lone_year(related.columns, self._table) and is_nearly_sorted(times):
                return related
        return None

    @cached_property
    def _dates(self) -> list[tuple[RelatedRows, np.ndarray]]:
        """Each with its rows' times, the finest first."""
        found = []
        for columns in date_columns(self._table.columns, taken_columns(self._plan)):
            related = RelatedRows(by="date", columns=columns)
            if (times := read_times(self._table, columns)) is None:
                continue
            is_birth = not _BIRTH_WORDS.isdisjoint(words_in(columns[0]))
            is_doubtful = is_birth or is_lone_year(columns, self._table)
            if not is_doubtful or is_nearly_sorted(times):
                found.append((related, number_times(times)[self._rows]))
        return sorted(found, key=lambda each: -each[1].max())

    @cached_property
    def _copies(self) -> Copies | None:
        copies = Copies(without_dates(*self._encoded), self._plan.seed, self._job_data.n_threads)
        return None if copies.are_natural() else copies

    @cached_property
    def _encoded(self) -> tuple[Encoder, np.ndarray]:
        return encode_features(self._table, self._plan, self._rows)

    def _columns_of(self, names: list[str]) -> np.ndarray:
        return np.array([column.feature.name in names for column in self._encoded[0].columns])

    def _passing_parts(self) -> np.ndarray:
        """The dates' columns, but for the calendar parts that have recurred, and so will again."""
        recurs = [
            part in ("weekday", "hour")
            or (part == "month" and (feature.high or 0) - (feature.low or 0) > _SEASONS_RECUR)
            for feature, part in self._encoded[0].columns
        ]
        names = [name for date, _ in self._dates for name in date.columns]
        return self._columns_of(names) & ~np.array(recurs)

    def _matrix_of(self, rows: np.ndarray, is_left_out: np.ndarray) -> np.ndarray:
        return np.where(is_left_out, 0, self._encoded[1][rows])

    def _probe(self, rows: np.ndarray, is_left_out: np.ndarray, for_time: bool = False) -> Probe:
        targets = self._job_data.truth.targets.take(self._rows[rows])
        matrix = self._matrix_of(rows, is_left_out)
        return Probe(matrix, targets, self._plan.seed, self._job_data.n_threads, for_time)


def _share_with_relatives(groups: np.ndarray) -> float:
    return float(np.mean(np.bincount(groups)[groups] > 1))

"""Give a column its type, from every row. The work is done once per distinct text."""

import re
from collections.abc import Iterable
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput, listed
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Column, ColumnType
from treefold.tables.read.cells import Declared, as_text, coded
from treefold.tables.table import as_floats
from treefold.tables.types import category_columns, in_bulk
from treefold.tables.types.dates import DAY, TIMESTAMP
from treefold.tables.types.kinds import MAY_BE_VALUE, Kind, kind_of, looks_like
from treefold.tables.types.number_columns import READERS, Parsed, TypingHints
from treefold.tables.types.numbers import parse_plain
from treefold.tables.types.spellings import (
    FAILED_RESULTS,
    MISSING_MARKS,
    NO_RESULT,
    SHORT_TRUTHS,
    TRUTHS,
    fold,
    is_no_quantity,
    trim,
)

_FEW = 200  # Distinct texts. For so few, Arrow's calls cost more than they save.
DATE_NAME = re.compile(r"(?:^|[\W_])(?i:date|datum|fecha|day$|dob$|timestamp)|[a-z]Date")
_SPREADSHEET_DAYS = (20_000, 60_000)  # From 1954 to 2064.
_NOUNS = {"number": "number", "datetime": "date", "boolean": "boolean"}
_TYPES: dict[pa.DataType, ColumnType] = {pa.bool_(): "boolean", TIMESTAMP: "datetime"}
_FORCED_KINDS: dict[str, list[Kind]] = {"number": ["number", "duration"], "datetime": ["date"]}


class Typed(NamedTuple):
    values: pa.Array
    column: Column
    spelling: pa.Array | None  # The file's text, where `values` cannot give it back.
    proves: dict[str, Any]
    warnings: list[Notice]


def type_column(name: str, array: pa.Array, hints: TypingHints, declared: Declared | None) -> Typed:
    options = hints.options
    forced = (options.types or {}).get(name) or ("category" if declared == "nominal" else None)
    if not isinstance(array, pa.DictionaryArray):
        is_clean = array.type != pa.float64() or not pc.any(pc.is_inf(array)).as_py()
        is_as_wanted = forced in (None, _TYPES.get(array.type, "number"))
        if is_as_wanted and is_clean and not options.own_marks:
            return _Column(name, array, hints, None).finish_typed(*in_bulk.settle(array))
        array = coded(pa.array(map(as_text, array.to_pylist()), pa.string()))
        hints = TypingHints(options.model_copy(update={"decimal": None}), hints.place_of)
    return _Column(name, array, hints, forced).infer(declared)


class _Column:
    """One column on its way to a type."""

    def __init__(
        self, name: str, array: pa.Array, hints: TypingHints, forced: ColumnType | None
    ) -> None:
        self.name, self.array, self.hints, self.forced = name, array, hints, forced
        self.warnings: list[Notice] = []
        self.has_usual_marks = hints.options.missing is None
        self.given = set(map(trim, hints.options.own_marks))
        self.marks = (MISSING_MARKS if self.has_usual_marks else {""}) | self.given

    def infer(self, declared: Declared | None) -> Typed:
        distinct = self.array.dictionary
        mark_numbers = {parse_plain(mark) for mark in self.given} - {None}
        if len(distinct) > _FEW and not (self.forced or mark_numbers):
            texts = pc.utf8_trim_whitespace(distinct)
            texts = pc.if_else(pc.is_in(texts, pa.array(self.marks)), None, texts)
            cast = in_bulk.cast_texts(texts, self.hints.options.decimal)
            if cast and (declared != "string" or cast[0].type == TIMESTAMP):
                return self.finish_typed(*cast)
        self.texts, self.places = [*map(trim, distinct.to_pylist())], self.array.indices.to_numpy()
        self.counts = dict.fromkeys(self.texts, 0)  # Of the texts that stand for a value.
        for text, count in zip(self.texts, np.bincount(self.places).tolist(), strict=False):
            self.counts[text] += count
        if NO_RESULT in self.counts:
            self.marks = self.marks | {NO_RESULT}
        self.gaps = {text: self.counts.pop(text) for text in self.counts.keys() & self.marks}
        if mark_numbers:
            self.counts = {
                t: n for t, n in self.counts.items() if parse_plain(t) not in mark_numbers
            }
        return self._as_truths() or self._as_quantities(declared) or self._as_labels(declared)

    def _as_truths(self) -> Typed | None:
        is_evident = self.counts and all(fold(text) in TRUTHS for text in self.counts)
        if self.forced != "boolean" and (self.forced or not is_evident):
            return None
        values = {t: SHORT_TRUTHS[fold(t)] for t in self.counts if fold(t) in SHORT_TRUTHS}
        parsed = Parsed("boolean", pa.bool_(), values)
        self._accept(parsed, [text for text in self.counts if text not in values])
        if labels := category_columns.truth_labels(values, self.counts):
            parsed.conventions["labels"] = labels
        return self._finish(parsed)

    def _read_best(self, declared: Declared | None) -> tuple[Parsed | None, list[str]]:
        """By each kind of value that the first texts have, until one reads all that are not marks."""
        kinds = _FORCED_KINDS.get(self.forced, []) if self.forced else map(kind_of, self.counts)
        tried = {"number"} if declared == "string" and not self.forced else set()
        best, known = None, list[str]()
        for kind in islice(kinds, _FEW):
            if kind in READERS and kind not in tried:
                tried.add(kind)
                is_mark = is_no_quantity if self.has_usual_marks else _has_failed
                known = known or list(filterfalse(is_mark, self.counts))
                parsed = READERS[kind](known, self.hints, bool(self.forced))
                if parsed and (not best or self._rows(parsed.values) > self._rows(best.values)):
                    best = parsed
                if best and len(best.values) == len(known):
                    break
        return best, known

    def _as_quantities(self, declared: Declared | None) -> Typed | None:
        self.forced = self.forced or ("number" if declared == "number" else None)
        parsed, known = self._read_best(declared)
        if parsed is None:
            return None
        missing = self.counts.keys() - known if len(known) < len(self.counts) else set()
        n_stars = sum(not mark.strip("*!") for mark in missing)
        if not self.forced and n_stars > max(len(parsed.values), 1):
            return None  # Such as ratings: `*`, `**`, `***` and `0`.
        noun = _NOUNS[parsed.type]
        if parsed.objection and not self.forced:
            self._warn(
                "mixed_types",
                f"{parsed.objection}, so the column stays a category. "
                f"`types={self.name}:{parsed.type}` reads it as {noun}s.",
            )
            return None
        if not self._accept(parsed, [text for text in known if text not in parsed.values]):
            return None
        if failed := sorted(filter(_has_failed, missing)):
            self._warn("values_dropped", f"{listed(failed)} is no {noun}, and is read as missing.")
        if parsed.merged and not self.forced:
            self._warn(
                "values_merged", f"{parsed.merged}. `types={self.name}:category` keeps them apart."
            )
        if parsed.doubt:
            self._warn(f"ambiguous_{noun}", parsed.doubt)
        self.marks = self.marks | missing
        return self._finish(parsed)

    def _accept(self, parsed: Parsed, unfit: list[str]) -> bool:
        """One text that does not fit keeps the column from the type, unless the type is forced."""
        if not unfit:
            return True
        n_unfit, n_fit = self._rows(unfit), self._rows(parsed.values)
        if not self.forced and n_unfit >= n_fit and "unit" not in parsed.conventions:
            return False
        row = int((self.places == self.texts.index(unfit[0])).argmax())
        cells = f"{unfit[0]!r:.80} in {self.hints.place_of(row)}"
        cells += f" and {n_unfit - 1:,} more cells" * (n_unfit > 1)
        cells += f" cannot be read as a {_NOUNS[parsed.type]}" + " like the rest" * bool(n_fit)
        if not self.forced:
            self._warn(
                "mixed_types",
                f"{cells}, so the column stays text. To read such cells as missing, name them in "
                f"`extra_missing` or set `types={self.name}:{parsed.type}`.",
            )
        elif n_unfit > n_fit:
            detail = f"Column {self.name!r}: {cells}. Give it another type."
            raise InvalidInput("invalid_value", detail, field=f"types.{self.name}")
        else:
            self._warn("values_dropped", f"{cells}. Such cells are read as missing.")
            self.marks = self.marks | set(unfit[:100])
        return bool(self.forced)

    def _as_labels(self, declared: Declared | None) -> Typed:
        counts, is_nominal = self.counts, declared == "nominal"
        if not (self.forced or self.warnings):
            self._report_lookalikes()
        if self.has_usual_marks and self.gaps:
            is_code = "NA" in self.gaps and category_columns.na_is_a_code(counts)
            kept = self.gaps.keys() - {""} if is_nominal else {"NA"} if is_code else set()
            kept -= self.given
            counts |= {mark: self.gaps[mark] for mark in kept}
            self.marks = self.marks - kept
        kind = self.forced or ("text" if category_columns.is_free_text(counts) else "category")
        parsed = Parsed(kind, pa.string())
        if kind == "category":
            parsed.values, is_case_sensitive = category_columns.merge_spellings(counts, is_nominal)
            parsed.conventions = {"case_sensitive": True} if is_case_sensitive else {}
            self._report_spellings(parsed.values)
        else:
            parsed.values = dict(zip(counts, counts, strict=True))
        parsed.is_plain = list(parsed.values) == list(parsed.values.values())
        return self._finish(parsed)

    def _report_spellings(self, labels: dict[str, str]) -> None:
        if merged := [old for old, new in labels.items() if category_columns.composed(old) != new]:
            examples = ", ".join(f"{old!r:.40} as {labels[old]!r:.40}" for old in merged[:3])
            self._warn(
                "categories_merged",
                f"Spellings of one word are one category: read {examples}. "
                f"To keep them apart, set `types={self.name}:text`, and set `features` when you "
                "train, since text is otherwise left out.",
            )
        known = set(labels.values())
        if dotted := sorted(text for text in known if text.endswith(".") and text[:-1] in known):
            self._warn(
                "similar_categories",
                f"{dotted[0]!r:.40} and {dotted[0][:-1]!r:.40} differ only in a dot, and are kept apart.",
            )

    def _report_lookalikes(self) -> None:
        first = list(islice(self.counts, _FEW))
        odd = {
            text: kind for text in filter(MAY_BE_VALUE.match, first) if (kind := looks_like(text))
        }
        if not odd:
            return
        example, kind = next(iter(odd.items()))
        alike = [text for text in first if kind in (odd.get(text), kind_of(text))]
        # A few amounts with a unit, such as `36 months` and `60 months`, are good categories.
        is_varied = kind == "date" or len(alike) > 4
        if is_varied and 2 * self._rows(alike) > self._rows(first):
            self._warn(
                "mixed_types",
                f"Most cells look like {kind}s, but {example!r:.80} cannot be read as one, so "
                "the column stays text. Write numbers bare, and dates as 2024-01-31.",
            )

    def _rows(self, texts: Iterable[str]) -> int:
        return sum(map(self.counts.__getitem__, texts))

    def _warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=f"Column {self.name!r}: {message}"))

    def _finish(self, parsed: Parsed) -> Typed:
        distinct = list(map(parsed.values.get, self.texts))
        values = pa.array(distinct, parsed.storage).take(self.array.indices)
        is_respelt = not parsed.is_plain or len(distinct) > len(parsed.values) + ("" in self.gaps)
        n_distinct = len(set(parsed.values.values()))
        return self._typed(values, n_distinct, parsed, self.array if is_respelt else None)

    def finish_typed(self, values: pa.Array, n_distinct: int, decimal: str | None = None) -> Typed:
        parsed = Parsed(_TYPES.get(values.type, "number"), values.type)
        parsed.proves = {"decimal": decimal} if decimal else {}
        parsed.conventions = {"decimal": decimal} if decimal == "," else {}
        if isinstance(self.array, pa.DictionaryArray):
            values = values.take(self.array.indices)
        return self._typed(values, n_distinct, parsed)

    def _typed(
        self, values: pa.Array, n_distinct: int, parsed: Parsed, spelling: pa.Array | None = None
    ) -> Typed:
        if parsed.type == "datetime":
            micros = np.asarray(values.drop_null() if values.null_count else values).view(np.int64)
            if not (micros % (DAY * 10**6)).any():
                parsed.conventions["date_only"] = True
        elif parsed.type == "number" and n_distinct and DATE_NAME.search(self.name):
            known = as_floats(values.drop_null())
            if _SPREADSHEET_DAYS[0] < known.min() <= known.max() < _SPREADSHEET_DAYS[1]:
                self._warn(
                    "dates_as_numbers",
                    f"{known[0]:g} may be a spreadsheet's count of days. "
                    f"`types={self.name}:datetime` reads it as a date.",
                )
        if self.marks != MISSING_MARKS:
            parsed.conventions["missing"] = sorted(self.marks)
        column = Column(
            name=self.name,
            type=parsed.type,
            n_missing=values.null_count,
            n_distinct=n_distinct,
            conventions=parsed.conventions,
        )
        return Typed(values, column, spelling, parsed.proves, self.warnings)


def _has_failed(text: str) -> bool:
    return text.lower() in FAILED_RESULTS

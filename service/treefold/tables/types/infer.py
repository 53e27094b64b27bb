"""Give a column its type, from every row. The work is done once per distinct text."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput, listed
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Column, ColumnType, ReadOptions
from treefold.tables.read.cells import Cells, Declared, as_text, coded
from treefold.tables.table import as_floats
from treefold.tables.types import category_columns, lookalikes, number_columns
from treefold.tables.types.dates import DAY
from treefold.tables.types.number_columns import Parsed, TypingHints
from treefold.tables.types.numbers import parse_plain
from treefold.tables.types.plain_numbers import read_plain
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

_BULK_FROM = 200  # Distinct texts. Below this, Arrow's calls cost more than they save.
_DIGIT = re.compile(r"\d")
_DATE_NAME = re.compile(r"(?:^|[\W_])(?:[dD]ate|DATE|[dD]atum)|[a-z]Date")
_SPREADSHEET_DAYS = (20_000, 60_000)  # From 1954 to 2064.
_NOUNS = {"number": "number", "datetime": "date", "boolean": "boolean"}


class Typed(NamedTuple):
    values: pa.Array
    column: Column
    spelling: pa.DictionaryArray | None  # The file's text, where `values` cannot give it back.
    proves: dict[str, Any]
    warnings: list[Notice]


def type_plain_columns(cells: Cells, options: ReadOptions) -> dict[int, Typed]:
    """By their place. What `type_column` would give for them, at a fraction of its cost."""
    if options.missing is not None or options.decimal == ",":
        return {}
    dictionaries = {
        place: distinct
        for place, (name, array) in enumerate(zip(cells.names, cells.arrays, strict=True))
        if isinstance(array, pa.DictionaryArray)
        and len(distinct := array.dictionary) <= _BULK_FROM
        and (options.types or {}).get(name, cells.declared.get(place, "number")) == "number"
        and not _DATE_NAME.search(name)
    }
    typed = {}
    for place, plain in read_plain(dictionaries).items():
        name, array = cells.names[place], cells.arrays[place]
        values = plain.distinct.take(array.indices)
        column = Column(
            name=name, type="number", n_missing=values.null_count, n_distinct=plain.n_distinct
        )
        proves = {"decimal": "."} if plain.has_points else {}
        typed[place] = Typed(values, column, array if plain.has_marks else None, proves, [])
    return typed


def type_column(
    name: str,
    array: pa.Array,
    hints: TypingHints,
    forced: ColumnType | None,
    declared: Declared | None,
) -> Typed:
    if declared == "nominal" and not forced:
        forced = "category"
    if not pa.types.is_dictionary(array.type):
        kind = _type_of(array)
        is_clean = kind != "number" or not pc.any(pc.is_inf(array)).as_py()
        if forced in (None, kind) and is_clean and not hints.options.missing:
            return _Column(name, array, hints).as_it_is()
        array = coded(pa.array(map(as_text, array.to_pylist()), pa.string()))
        hints = hints._replace(options=hints.options.model_copy(update={"decimal": None}))
        hints = hints._replace(is_continental=False, elsewhere={})
    return _Column(name, array, hints).infer(forced, declared)


def _type_of(values: pa.Array) -> ColumnType:
    if pa.types.is_boolean(values.type):
        return "boolean"
    return "datetime" if pa.types.is_timestamp(values.type) else "number"


class _Column:
    """One column on its way to a type."""

    def __init__(self, name: str, array: pa.Array, hints: TypingHints) -> None:
        self.name, self.array, self.hints = name, array, hints
        self.warnings: list[Notice] = []
        given = hints.options.missing
        self.marks = MISSING_MARKS if given is None else frozenset(["", *map(trim, given)])
        self.numeric_marks = {parse_plain(mark) for mark in given or ()} - {None}

    def as_it_is(self) -> Typed:
        values = self.array
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        return self._finish(_type_of(values), Parsed(values), is_respelt=False)

    def infer(self, forced: ColumnType | None, declared: Declared | None) -> Typed:
        distinct = self.array.dictionary
        may_be_number = forced == "number" or (forced is None and declared != "string")
        if len(distinct) > _BULK_FROM and forced is None and not self.numeric_marks:
            trimmed = pc.utf8_trim_whitespace(distinct)
            known = pc.if_else(pc.is_in(trimmed, pa.array(self.marks)), None, trimmed)
            parsed = number_columns.parse_in_bulk(known, self.hints)
            if parsed and (may_be_number or _type_of(parsed.values) != "number"):
                in_bulk = self._finish(_type_of(parsed.values), parsed, is_respelt=False)
                if not _may_have_merged(known, in_bulk):
                    return in_bulk
                self.warnings.clear()
        self.spelt: list[str] = distinct.to_pylist()
        if NO_RESULT in self.spelt:
            self.marks |= {NO_RESULT}
        texts = [None if text in self.marks else text for text in map(trim, self.spelt)]
        if self.numeric_marks:
            texts = [None if t and parse_plain(t) in self.numeric_marks else t for t in texts]
        self.counts = np.bincount(self.array.indices.to_numpy(), minlength=len(texts))
        if forced in (None, "boolean") and (typed := self._as_truths(texts, forced is not None)):
            return typed
        has_digits = any(_DIGIT.search(text) for text in texts[:_BULK_FROM] if text)
        if forced in ("number", "datetime") or (
            not forced and (has_digits or declared == "number")
        ):
            insisted = forced or ("number" if declared == "number" else None)
            if typed := self._as_quantities(texts, insisted, may_be_number):
                return typed
            if not self.warnings:
                self._report_lookalikes(texts)
        return self._as_labels(texts, forced, declared)

    def _as_truths(self, texts: list[str | None], is_forced: bool) -> Typed | None:
        truths = SHORT_TRUTHS if is_forced else TRUTHS
        if not is_forced and not (any(texts) and all(fold(t) in truths for t in texts if t)):
            return None
        parsed = Parsed(pa.array([truths.get(fold(t)) if t else None for t in texts], pa.bool_()))
        self._accept("boolean", parsed, texts, is_forced)
        if spellings := category_columns.truth_labels(texts, self.counts.tolist(), truths):
            parsed.conventions["labels"] = spellings
        return self._finish("boolean", parsed, is_respelt=True)

    def _as_quantities(
        self, texts: list[str | None], forced: ColumnType | None, may_be_number: bool
    ) -> Typed | None:
        is_missing = is_no_quantity if self.hints.options.missing is None else _has_failed
        missing = {text for text in texts if text and is_missing(text)}
        texts = [None if text in missing else text for text in texts]
        n_known = len(texts) - texts.count(None)
        if not forced and sum(not mark.strip("*!") for mark in missing) > max(n_known, 1):
            return None  # Such as ratings: `*`, `**`, `***` and `0`.
        kind, parsed = self._read_best(texts, forced, may_be_number)
        if parsed is None:
            return None
        values = parsed.values.to_pylist()
        if kind == "number":
            self._keep_apart(parsed, texts, values, forced is not None)
        if parsed.objection:
            self._warn(
                "mixed_types",
                f"{parsed.objection}, so the column stays a category. "
                f"`types={self.name}:{kind}` reads it as {_NOUNS[kind]}s.",
            )
        if parsed.objection or not self._accept(kind, parsed, texts, forced is not None):
            return None
        if failed := sorted(marker for marker in missing if marker.lower() in FAILED_RESULTS):
            self._warn(
                "values_dropped", f"{listed(failed)} is no {_NOUNS[kind]}, and is read as missing."
            )
        if parsed.doubt:
            self._warn(f"ambiguous_{_NOUNS[kind]}", parsed.doubt)
        self.marks |= missing
        is_respelt = bool({"guessed", "n_spellings"} & parsed.conventions.keys()) or any(
            text != as_text(value) for text, value in zip(self.spelt, values, strict=True)
        )
        return self._finish(kind, parsed, is_respelt)

    def _read_best(
        self, texts: list[str | None], forced: ColumnType | None, may_be_number: bool
    ) -> tuple[ColumnType, Parsed | None]:
        """As numbers, durations or dates, whichever leaves the fewest texts unread."""
        readings: list[tuple[ColumnType, Parsed]] = []
        if forced == "number" or (may_be_number and number_columns.may_be_numbers(texts)):
            parsed = number_columns.parse_numbers(texts, self.hints, forced is not None)
            if parsed and parsed.values.null_count == texts.count(None):
                return "number", parsed
            readings += [("number", parsed)] if parsed else []
        if forced != "datetime" and number_columns.may_be_durations(texts):
            readings.append(("number", number_columns.parse_durations(texts)))
        if forced == "datetime" or (
            not forced
            and not number_columns.are_spans_of_years(texts)
            and number_columns.may_be_dates(texts)
        ):
            as_dates = number_columns.parse_dates(texts, self.hints, forced is not None)
            readings.append(("datetime", as_dates))
        if not readings:
            return "text", None
        return min(readings, key=lambda reading: reading[1].values.null_count)

    def _keep_apart(
        self, parsed: Parsed, texts: list[str | None], values: list[Any], is_forced: bool
    ) -> None:
        """Object to numbers that merge labels, and note where labels need the file's text."""
        n_spellings = len(set(filter(None, texts)))
        is_merging = len(set(values) - {None}) < n_spellings
        pairs = lookalikes.merged_pairs(texts, values) if is_merging else []
        if pairs and not is_forced:
            reason = f"As numbers, {texts[pairs[0][0]]!r} and {texts[pairs[0][1]]!r} are one value"
            if any(lookalikes.are_labels(texts, pair) for pair in pairs[:30]):
                parsed.objection = reason
            elif parsed.values.null_count == texts.count(None):
                self._warn(
                    "values_merged", f"{reason}. `types={self.name}:category` keeps them apart."
                )
        is_converted = {"clock", "percent"} & parsed.conventions.keys()
        if is_converted or (not is_forced and (pairs or lookalikes.has_telling_zeros(texts))):
            parsed.conventions["n_spellings"] = n_spellings

    def _report_lookalikes(self, texts: list[str | None]) -> None:
        if found := lookalikes.looks_like(texts, self.counts.tolist()):
            self._warn(
                "mixed_types",
                f"Most cells look like {found[0]}s, but {found[1]!r:.80} cannot be read as one, so "
                "the column stays text. Write numbers bare, and dates as 2024-01-31.",
            )

    def _accept(
        self, kind: ColumnType, parsed: Parsed, texts: list[str | None], is_forced: bool
    ) -> bool:
        """One text that does not fit keeps the column from the type, unless the type is forced."""
        is_known = np.array([text is not None for text in texts], bool)
        is_unfit = is_known & parsed.values.is_null().to_numpy(zero_copy_only=False)
        if not is_unfit.any():
            return True
        n_unfit, n_known = int(self.counts[is_unfit].sum()), int(self.counts[is_known].sum())
        if not is_forced and 2 * n_unfit >= n_known and not parsed.conventions.get("unit"):
            return False
        places = self.array.indices.to_numpy()
        row = int(is_unfit[places].argmax())
        unfit = f"{texts[places[row]]!r:.80} in {self.hints.place_of(row)}"
        unfit += f" and {n_unfit - 1:,} more cells" if n_unfit > 1 else ""
        unfit += f" cannot be read as a {_NOUNS[kind]}" + (
            " like the rest" if n_unfit < n_known else ""
        )
        if not is_forced:
            self._warn(
                "mixed_types",
                f"{unfit}, so the column stays text. To read such cells as missing, name them in "
                f"`missing` or set `types={self.name}:{kind}`.",
            )
        elif 2 * n_unfit > n_known:
            raise InvalidInput("invalid_value", f"Column {self.name!r}: {unfit}. Check `types`.")
        else:
            self._warn("values_dropped", f"{unfit}. Such cells are read as missing.")
            self.marks |= {texts[place] or "" for place in np.flatnonzero(is_unfit)[:100]}
        return is_forced

    def _as_labels(
        self, texts: list[str | None], forced: ColumnType | None, declared: Declared | None
    ) -> Typed:
        trimmed, counts = list(map(trim, self.spelt)), self.counts.tolist()
        if self.hints.options.missing is None:
            if declared == "nominal":
                self.marks -= set(trimmed) - {""}
            elif "NA" in trimmed and category_columns.na_is_a_code(texts):
                self.marks -= {"NA"}
            texts = [None if text in self.marks else text for text in trimmed]
        is_text = not any(texts) or category_columns.is_free_text(texts, counts)
        kind = forced or ("text" if is_text else "category")
        conventions = {}
        if kind == "category":
            texts, is_case_sensitive, merges = category_columns.merge_spellings(
                texts, counts, declared == "nominal"
            )
            if is_case_sensitive:
                conventions["case_sensitive"] = True
            self._report_spellings(texts, merges)
        is_respelt = any((text or "") != given for text, given in zip(texts, trimmed, strict=True))
        return self._finish(kind, Parsed(pa.array(texts, pa.string()), conventions), is_respelt)

    def _report_spellings(self, texts: list[str | None], merges: list[tuple[str, str]]) -> None:
        if merges:
            examples = ", ".join(f"{old!r:.40} as {new!r:.40}" for old, new in merges[:3])
            self._warn(
                "categories_merged",
                f"Spellings of one word are one category: read {examples}. "
                f"`types={self.name}:text` keeps them apart.",
            )
        known = set(filter(None, texts))
        if dotted := sorted(text for text in known if text.endswith(".") and text[:-1] in known):
            self._warn(
                "similar_categories",
                f"{dotted[0]!r:.40} and {dotted[0][:-1]!r:.40} differ only in a dot, and are kept apart.",
            )

    def _warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=f"Column {self.name!r}: {message}"))

    def _finish(self, kind: ColumnType, parsed: Parsed, is_respelt: bool) -> Typed:
        distinct, conventions = parsed.values, parsed.conventions
        if pa.types.is_floating(distinct.type):
            known = as_floats(distinct.drop_null())
            if len(known) and (known == np.rint(known)).all() and np.abs(known).max() < 2**53:
                distinct = distinct.cast(pa.int64())
        if kind == "datetime" and not (as_floats(distinct.drop_null()) % DAY).any():
            conventions["date_only"] = True
        if kind == "number" and _DATE_NAME.search(self.name):
            self._report_serial_dates(as_floats(distinct.drop_null()))
        if self.marks != MISSING_MARKS:
            conventions["missing"] = sorted(self.marks)
        is_coded = pa.types.is_dictionary(self.array.type)
        values = distinct.take(self.array.indices) if is_coded else distinct
        column = Column(
            name=self.name,
            type=kind,
            n_missing=values.null_count,
            n_distinct=_count_distinct(distinct),
            conventions=conventions,
        )
        return Typed(
            values, column, self.array if is_respelt else None, parsed.proves, self.warnings
        )

    def _report_serial_dates(self, known: np.ndarray) -> None:
        if len(known) and _SPREADSHEET_DAYS[0] < known.min() <= known.max() < _SPREADSHEET_DAYS[1]:
            self._warn(
                "dates_as_numbers",
                f"{known[0]:g} may be a spreadsheet's count of days. "
                f"`types={self.name}:datetime` reads it as a date.",
            )


def _has_failed(text: str) -> bool:
    return text.lower() in FAILED_RESULTS


def _may_have_merged(texts: pa.Array, typed: Typed) -> bool:
    """Whether a reading in bulk gave one number to texts that differ by more than `.0`."""
    if typed.column.type != "number" or typed.column.n_distinct == len(texts) - texts.null_count:
        return False
    return bool(pc.any(pc.match_substring_regex(texts, r"[.,]\d*[1-9]0+$|\d{16}|^0\d+$")).as_py())


def _count_distinct(values: pa.Array) -> int:
    if len(values) < _BULK_FROM:
        return len(set(values.to_pylist()) - {None})
    if pa.types.is_floating(values.type):
        ordered = np.sort(as_floats(values.drop_null()))
        return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
    return int(pc.count_distinct(values).as_py())

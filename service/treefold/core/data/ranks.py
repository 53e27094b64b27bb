"""Replace each column by the ranks of its distinct values, once per job."""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.jit.bits import word_at
from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.jit.threads import blocks, ordered_map

MAX_COLUMNS = 65_535  # A node names its column in 16 bits.
_NARROW_VALUES = 255
_HASH_BITS = 11
_BLOCK_CELLS = 1 << 16

COLUMN = np.dtype(
    [
        ("n_values", np.int64),  # Distinct values. This is also the rank of a missing value.
        ("value_start", np.int64),
        ("rank_start", np.int64),
        ("sparse_start", np.int64),
        ("n_sparse", np.int64),  # Rows above the lowest value if they are listed, else all rows.
        ("rank_bytes", np.uint8),
        ("is_category", np.bool_),
    ],
    align=True,
)


class RankedColumns(NamedTuple):
    """A column's ranks lie together, in as few bytes each as can hold them: 1, 2 or 4."""

    info: np.ndarray  # COLUMN (n_columns,)
    ranks: np.ndarray  # uint8; with spare bytes at the end, so that any rank can be read as four
    values: np.ndarray  # float64; each column's distinct values, ascending
    sparse: np.ndarray  # int64; rank << 32 | row, ascending, for mostly constant columns
    n_rows: int


class _RankScratch(NamedTuple):
    hash_table: np.ndarray
    rank_starts: np.ndarray


def ranks_of(columns: RankedColumns, column: int) -> np.ndarray:
    info = columns.info[column]
    start, width = int(info["rank_start"]), int(info["rank_bytes"])
    return columns.ranks[start : start + width * columns.n_rows].view(f"u{width}")


@inlined
def rank_mask(info: Any) -> int:
    """The bits of `word_of_row` that are the row's rank."""
    return (1 << 8 * signed(info.rank_bytes)) - 1


@inlined
def word_of_row(columns: RankedColumns, start: int, width: int, row: int) -> int:
    """Reading all widths alike spares a branch that the processor could not predict."""
    return word_at(columns.ranks, start + width * signed(row))


def rank_columns(matrix: np.ndarray, is_category: np.ndarray, n_threads: int = 1) -> RankedColumns:
    """NaN is missing. A category column holds the codes 0, 1, ... with none left out."""
    n_rows, n_columns = matrix.shape

    info = np.zeros(n_columns, COLUMN)
    info["is_category"] = is_category

    def rank_block(block: range) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        span = slice(block.start, block.stop)
        cells = np.require(matrix[:, span].T, np.float64, ["C", "W"])
        narrow = np.empty(cells.shape, np.uint8)
        few_values = np.empty((len(block), _NARROW_VALUES + 1))
        sparse = np.empty(cells.size // 8 + 1, np.int64)
        scratch = _RankScratch(
            np.empty(1 << _HASH_BITS, np.int16), np.empty(_NARROW_VALUES + 2, np.int64)
        )
        n_sparse = _rank_narrow(cells, info[span], narrow, few_values, sparse, scratch)
        values, ranks = [], list(narrow)
        for offset, n_values in enumerate(info["n_values"][span].tolist()):
            if n_values >= 0:
                values.append(few_values[offset, :n_values])
            else:
                distinct, larger = _rank_by_sorting(cells[offset])
                ranks[offset] = larger.view(np.uint8)
                info["n_values"][block[offset]] = len(distinct)
                values.append(distinct)
        return np.concatenate(values), sparse[:n_sparse].copy(), ranks

    per_block = max(1, min(_BLOCK_CELLS // max(n_rows, 1), 256))
    parts = list(ordered_map(rank_block, blocks(n_columns, per_block), n_threads))
    ranks = [each for *_, block in parts for each in block]
    sizes = np.array([len(each) for each in ranks])
    info["rank_start"], info["rank_bytes"] = np.cumsum(sizes) - sizes, sizes // max(n_rows, 1)
    info["value_start"] = np.cumsum(info["n_values"]) - info["n_values"]
    values = np.concatenate([part[0] for part in parts])
    coded = info[info["is_category"] & (info["n_values"] > 0)]
    if (values[coded["value_start"] + coded["n_values"] - 1] != coded["n_values"] - 1).any():
        raise ValueError("A category column's codes must run from 0 with none left out.")
    listed = np.where(info["n_sparse"] < n_rows, info["n_sparse"], 0)
    info["sparse_start"] = np.cumsum(listed) - listed
    return RankedColumns(
        info=info,
        ranks=np.concatenate([*ranks, np.zeros(3, np.uint8)]),
        values=values,
        sparse=np.concatenate([part[1] for part in parts]),
        n_rows=n_rows,
    )


def forget_unseen_categories(
    columns: RankedColumns, rows: np.ndarray
) -> tuple[RankedColumns, dict[int, np.ndarray]]:
    """Recode categories as if only `rows` existed, so that other rows cannot shape a tree.

    Also gives, for each changed column, every old code's new one (NaN where forgotten).
    """
    recodings: dict[int, np.ndarray] = {}
    for column in np.flatnonzero(columns.info["is_category"]).tolist():
        n_values = columns.info["n_values"][column]
        seen = np.bincount(ranks_of(columns, column)[rows], minlength=n_values + 1)[:-1] > 0
        if seen.all():
            continue
        if not recodings:
            columns = columns._replace(info=columns.info.copy(), ranks=columns.ranks.copy())
        codes = np.cumsum(seen) - 1
        recodings[column] = np.where(seen, codes, np.nan)
        ranks = ranks_of(columns, column)
        ranks[:] = np.append(np.where(seen, codes, seen.sum()), seen.sum())[ranks]
        columns.info["n_values"][column] = seen.sum()
    return columns, recodings


def _rank_by_sorting(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # NumPy's vectorised sort gives way to a slow one when it meets a NaN.
    filled = np.where(np.isnan(cells), np.inf, cells)
    order = np.argsort(filled)
    ascending = filled[order]
    is_first = np.append(True, ascending[1:] != ascending[:-1])
    distinct = ascending[is_first & (ascending < np.inf)]
    ranks = np.empty(len(cells), np.uint16 if len(distinct) < 1 << 16 else np.uint32)
    ranks[order] = np.cumsum(is_first, dtype=np.uint32) - 1
    return distinct, ranks


@inlined
def _number_values(
    cells: np.ndarray, codes: np.ndarray, values: np.ndarray, table: np.ndarray
) -> int:
    """Number the distinct values in order of arrival; -1 if there are too many for a byte."""
    table[:] = -1
    n_values = 0
    for row in range(len(cells)):
        value = cells[row] + 0.0  # Turns -0.0 into 0.0.
        if np.isnan(value):
            codes[row] = _NARROW_VALUES
            continue
        bits = np.float64(value).view(np.uint64)
        bucket = (bits * unsigned(0x9E3779B97F4A7C15)) >> unsigned(64 - _HASH_BITS)
        while table[bucket] >= 0 and values[unsigned(table[bucket])] != value:
            bucket = (bucket + unsigned(1)) & unsigned((1 << _HASH_BITS) - 1)
        if table[bucket] < 0:
            if n_values == _NARROW_VALUES:
                return -1
            table[bucket] = n_values
            values[n_values] = value
            n_values += 1
        codes[row] = table[bucket]
    return n_values


@inlined
def _list_rows_by_rank(ranks: np.ndarray, starts: np.ndarray, listing: np.ndarray) -> None:
    """A counting sort of the rows above rank 0."""
    starts[:] = 0
    for row in range(len(ranks)):
        if ranks[row]:
            starts[ranks[row] + 1] += 1
    for rank in range(1, len(starts)):
        starts[rank] += starts[rank - 1]
    for row in range(len(ranks)):
        rank = signed(ranks[row])
        if rank:
            listing[starts[rank]] = rank << 32 | row
            starts[rank] += 1


@kernel
def _rank_narrow(
    cells: np.ndarray,
    info: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
    sparse: np.ndarray,
    scratch: _RankScratch,
) -> int:
    n_rows, (table, starts) = cells.shape[1], scratch
    n_listed = 0
    for column in range(len(cells)):
        codes, distinct = ranks[column], values[column]
        n_values = _number_values(cells[column], codes, distinct, table)
        info[column].n_values = n_values
        info[column].n_sparse = n_rows
        if n_values < 0:
            continue
        for code in range(n_values):
            n_below = 0
            for other in range(n_values):
                n_below += distinct[unsigned(other)] < distinct[unsigned(code)]
            table[code] = n_below
        table[_NARROW_VALUES] = n_values
        n_above = 0
        for row in range(n_rows):
            codes[row] = table[codes[row]]
            n_above += codes[row] > 0
        for code in range(n_values):
            while table[code] != code:
                rank = table[code]
                distinct[code], distinct[rank] = distinct[rank], distinct[code]
                table[code], table[rank] = table[rank], rank
        if n_above <= n_rows // 8 and not info[column].is_category:
            _list_rows_by_rank(codes, starts[: n_values + 2], sparse[n_listed:])
            info[column].n_sparse = n_above
            n_listed += n_above
    return n_listed

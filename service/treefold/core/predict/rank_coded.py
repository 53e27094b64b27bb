"""For large batches, thresholds and inputs are converted to integer ranks.

Every kind of test then becomes one, `operand << (cell & 63) < cell`, on half the memory:

    input          cell        node's operand
    a number       64 * rank   64 * the threshold's rank; ranks are among the column's thresholds
    category `c`   -2 - c      the mask, shifted up by one; bit `c` lands on the sign
    category 31    -2^31       no mask holds it, and no operand lies below this cell
    missing        -1          bit 0, which lands on the sign, is the branch for missing values

Where there are only numbers, the shift is by 0 and can be left out.

A leaf reads a last column of zeros with an operand that is not negative, and so stays where it is.
That operand is twice the place of the leaf's value if it has just one, as most do, or else twice
the leaf's own position plus one.

Rows lie in groups of GROUP, column by column, so that one address serves all the rows of a group.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.jit.threads import blocks, ordered_map
from treefold.core.predict.rank_index import BUCKETS_PER_THRESHOLD, SPREAD, fill_buckets, find_ranks
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import LEAF, MISSING_BIT, SUBSET, THRESHOLD

GROUP = 8
STEP = np.dtype(
    [
        ("operand", np.int32),
        ("column", np.uint16),  # Times GROUP, which is its place in a group of rows.
        ("child", np.uint16),  # Counted from this node, so 0 in a leaf.
    ],
    align=True,
)
_MOST_THRESHOLDS, _MOST_IN_16_BITS = (1 << 25) - 1, (1 << 16) - 1
_MOST_PLACES = (1 << 30) - 1
_SPARE_PLACES = 32  # Threads then write to different cache lines.
_ROWS_AT_ONCE = 4096


class Coding(NamedTuple):
    steps: np.ndarray  # STEP, one for each node
    usual_depths: np.ndarray  # int64 (n_trees,): the mean over the training rows
    thresholds: np.ndarray  # float64; each column's, ascending, and then infinity
    first_ranks: np.ndarray  # uint32, by column and bucket
    starts: np.ndarray  # int64 (n_columns + 1,)
    spreads: np.ndarray  # SPREAD (n_columns,)
    has_subsets: np.ndarray  # bool (n_columns,)


class CodedRows(NamedTuple):
    cells: np.ndarray  # int32, flat (n_groups, n_columns + 1, GROUP); zeros fill up the last group
    group_length: int
    needs_shift: bool  # Some cell is a category or missing.


def code_nodes(trees: NodeTable, n_threads: int) -> Coding | None:
    """For a table of binary splits. None if a node does not fit in a STEP."""
    nodes, n_columns = trees.nodes, len(trees.is_category)
    if max(len(nodes), len(trees.values)) > _MOST_PLACES or n_columns * GROUP > _MOST_IN_16_BITS:
        return None
    steps, has_subsets = np.empty(len(nodes), STEP), np.zeros(n_columns + 1, np.bool_)
    bounds = np.append(trees.roots, len(nodes)).astype(np.int64)
    parts = blocks(trees.n_trees, -(-trees.n_trees // n_threads))
    passing = np.empty(trees.n_trees)

    def code_part(part: range) -> np.ndarray | None:
        counts, given = np.zeros(n_columns + 1, np.int64), (nodes, trees.weight, trees.value_start)
        own = bounds[part.start : part.stop + 1], passing[part.start :]
        fits = _code_all_but_thresholds(*given, *own, steps, has_subsets, counts)
        return counts if fits else None

    counted = [each for each in ordered_map(code_part, parts, n_threads) if each is not None]
    if len(counted) < len(parts):
        return None
    # Thresholds are listed by column, and within it by part. Each part has a spare place.
    counts = np.stack(counted, axis=1)
    counts[-1] = _SPARE_PLACES
    places = counts.cumsum().reshape(counts.shape) - counts
    splits, operands = np.empty(counts.sum(), np.uint32), np.empty(counts.sum())

    def list_part(number: int) -> None:
        start, stop = bounds[parts[number].start], bounds[parts[number].stop]
        _list_thresholds(nodes, start, stop, places[:, number].copy(), splits, operands)

    list(ordered_map(list_part, range(len(parts)), n_threads))

    spreads = np.empty(n_columns, SPREAD)

    def code_column(column: int) -> tuple[np.ndarray, np.ndarray]:
        # On a column with subsets, a threshold only ever separates the missing values from the rest.
        own = slice(places[column, 0], places[column if has_subsets[column] else column + 1, 0])
        table = np.append(np.unique(operands[own], sorted=True), np.inf)
        first_ranks = np.zeros(BUCKETS_PER_THRESHOLD * len(table), np.uint32)
        index, ranks = (table, spreads[column:], first_ranks), np.empty_like(splits[own])
        _add_ranks(*index, operands[own], splits[own], ranks, steps)
        return table, first_ranks

    tables, first_ranks = zip(*ordered_map(code_column, range(n_columns), n_threads), strict=True)
    sizes = [len(table) for table in tables]
    if max(sizes) > _MOST_THRESHOLDS:
        return None
    with np.errstate(all="ignore"):
        depths = np.fmin(passing / trees.weight[trees.roots], trees.depths).clip(0).astype(np.int64)
    index = np.concatenate(tables), np.concatenate(first_ranks), np.cumsum([0, *sizes]), spreads
    return Coding(steps, depths, *index, has_subsets)


@kernel
def _code_all_but_thresholds(
    nodes: np.ndarray,
    weight: np.ndarray,
    value_start: np.ndarray,
    bounds: np.ndarray,
    passing: np.ndarray,
    steps: np.ndarray,
    has_subsets: np.ndarray,
    n_thresholds: np.ndarray,
) -> bool:
    """For the trees between `bounds`. False if something does not fit.

    Leaves count as a last column. `passing` gets the sum of the weights of each tree's splits.
    """
    zeros, fits = len(has_subsets) - 1, True
    for tree in range(len(bounds) - 1):
        total = 0.0
        for position in range(bounds[tree], bounds[tree + 1]):
            at = unsigned(position)
            node, step, entry = nodes[at], steps[at], signed(value_start[at])
            is_leaf, is_single = node.kind == LEAF, value_start[at + unsigned(1)] == entry + 1
            where = 2 * position + 1 + is_single * (2 * (entry - position) - 1)
            column = unsigned(node.column + is_leaf * (zeros - node.column))
            step.operand = node.missing + is_leaf * (where - node.missing)
            step.column = column * unsigned(GROUP)
            step.child = to_child = signed(node.child) - position
            fits &= to_child <= _MOST_IN_16_BITS
            total += weight[at] * (1 - is_leaf)
            n_thresholds[column] += node.kind == THRESHOLD
            if node.kind == SUBSET:
                mask = int(node.operand) - (1 << MISSING_BIT)
                step.operand |= mask << 1
                if not has_subsets[column]:  # Threads would fight over it if they kept writing.
                    has_subsets[column] = True
                fits &= mask >> 31 == 0
        passing[tree] = total
    return fits


@kernel
def _list_thresholds(
    nodes: np.ndarray,
    start: int,
    stop: int,
    places: np.ndarray,
    splits: np.ndarray,
    operands: np.ndarray,
) -> None:
    """By column. Other nodes all go to one spare last place, which is quicker than skipping them."""
    spare = len(places) - 1
    for position in range(start, stop):
        node = nodes[unsigned(position)]
        column = unsigned(spare + (node.kind == THRESHOLD) * (node.column - spare))
        place = unsigned(places[column])
        splits[place], operands[place] = position, node.operand
        places[column] += node.kind == THRESHOLD


@kernel
def _add_ranks(
    table: np.ndarray,
    spreads: np.ndarray,
    first_ranks: np.ndarray,
    operands: np.ndarray,
    splits: np.ndarray,
    ranks: np.ndarray,
    steps: np.ndarray,
) -> None:
    fill_buckets(table, spreads[0], first_ranks)
    find_ranks(table, spreads[0], first_ranks, operands, ranks)
    for place in range(len(splits)):
        steps[splits[place]].operand |= ranks[place] << 6


def code_rows(coding: Coding, matrix: np.ndarray) -> CodedRows:
    group_length, needs_shift = (matrix.shape[1] + 1) * GROUP, False
    cells = np.zeros(-(-len(matrix) // GROUP) * group_length, np.int32)
    ranks, tables = np.empty(_ROWS_AT_ONCE, np.uint32), coding[2:]
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        columns = np.array(matrix[start : start + _ROWS_AT_ONCE].T, np.float64, order="C")
        needs_shift |= _code_columns(
            *tables, columns, ranks, cells[start // GROUP * group_length :]
        )
    return CodedRows(cells, group_length, needs_shift)


@kernel
def _code_columns(
    thresholds: np.ndarray,
    first_ranks: np.ndarray,
    starts: np.ndarray,
    spreads: np.ndarray,
    has_subsets: np.ndarray,
    columns: np.ndarray,
    ranks: np.ndarray,
    cells: np.ndarray,
) -> bool:
    """`ranks` is scratch for one column. True if any cell is negative."""
    group_length, all_bits = (len(columns) + 1) * GROUP, 0
    for column in range(len(columns)):
        values, is_category = columns[column], has_subsets[column]
        start, stop = starts[column], starts[column + 1]
        buckets = first_ranks[BUCKETS_PER_THRESHOLD * start : BUCKETS_PER_THRESHOLD * stop]
        find_ranks(thresholds[start:stop], spreads[column], buckets, values, ranks)
        for row in range(len(values)):
            category = -2 - int(values[row]) if values[row] < 31 else -(1 << 31)
            cell = category if is_category else 64 * ranks[row]
            cell = -1 if np.isnan(values[row]) else cell
            cells[place_of_row(row, group_length) + unsigned(column * GROUP)] = cell
            all_bits |= cell
    return all_bits < 0


@inlined
def place_of_row(row: int, group_length: int) -> int:
    """Of its first cell."""
    group, lane = unsigned(row) // unsigned(GROUP), unsigned(row) % unsigned(GROUP)
    return group * unsigned(group_length) + lane

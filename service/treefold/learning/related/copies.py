"""Find the rows that are copies or near copies of each other, without comparing all pairs.

Rows become points, the points are halved along random directions into small cells, and distances
are worked out within each cell. Coordinates are whole numbers, so that every sum is exact and the
groups are the same on any machine.
"""

from collections.abc import Iterator

import numpy as np

from treefold.core.jit.threads import blocks, ordered_map
from treefold.learning.checks.seen_rows import hash_rows

# Two rows are near copies if, for each, the other is this many times nearer than its 20th neighbour.
_TIMES_NEARER, _NEIGHBOUR = 4, 20
# Once a table is known to hold copies, a row that has none joins its nearest neighbour more readily.
_TIMES_NEARER_FOR_STRAYS = 2
_CELL_ROWS = 128
# One halving separates few pairs of near copies, and hardly any pair is separated in every pass.
_PASSES, _PASSES_FOR_A_SAMPLE = 4, 2
_SAMPLED_CELLS = 16
_FEWEST_FOR_THREADS = 5_000  # On fewer points, threads mostly wait for each other.
_MOST_DIMENSIONS = 32
_STEPS_PER_DEVIATION, _MOST_DEVIATIONS, _MISSING_AT = 4096, 8, -3
# A chain of near copies that joins more of the rows than this is only the shape of the data.
_LARGEST_SHARE = 0.05
# Equal rows are natural where each comes this often, or shuffled columns give about as many.
_NATURAL_REPEATS, _AS_BY_CHANCE, _FEW_EQUAL = 20, 0.9, 0.9
_COLUMNS_AT_ONCE = 8
_MOST_SINGLE = 0.02

_NEIGHBOURS = np.dtype(
    [
        ("first_copy", np.int32),  # The row itself, if no near copy comes before it.
        ("nearest", np.int32),
        ("square", np.float64),  # Of the distance to the nearest.
        ("is_close", np.bool_),  # Whether a stray may join the nearest.
    ]
)


class Copies:
    def __init__(self, matrix: np.ndarray, seed: int, n_threads: int) -> None:
        self._matrix, self._seed, self._n_threads = matrix, seed, n_threads
        _, firsts, self._distinct_row = np.unique(
            hash_rows(matrix, matrix[:, :0]), return_index=True, return_inverse=True
        )
        self._points = _as_points(matrix, firsts)

    def are_natural(self) -> bool:
        """Few columns of few values give equal rows anyway, and new rows will equal them too."""
        n_rows, n_distinct = len(self._matrix), len(self._points)
        if n_distinct > _FEW_EQUAL * n_rows:
            return False
        if n_distinct < _NEIGHBOUR or n_distinct * _NATURAL_REPEATS < n_rows:
            return True
        # A few columns usually tell the shuffled rows apart, and the rest need not be tried.
        random, hashes = np.random.RandomState(self._seed), np.zeros(n_rows, np.uint64)
        for block in blocks(self._matrix.shape[1], _COLUMNS_AT_ONCE):
            shuffled = np.column_stack(
                [random.permutation(self._matrix[:, each]) for each in block]
            )
            hashes += hash_rows(shuffled, shuffled[:, :0]) * np.uint64(2 * block.start + 1)
            if n_distinct <= _AS_BY_CHANCE * len(np.unique(hashes)):
                return False
        return True

    def is_repeated_whole(self) -> bool:
        """Whether next to every row has an exact copy, as when a file was appended to itself."""
        return bool(np.mean(np.bincount(self._distinct_row) == 1) <= _MOST_SINGLE)

    def groups(self) -> np.ndarray:
        """A number for each row, which it shares with its copies."""
        members = np.arange(len(self._points))
        return self._join(members, _PASSES, adopts_strays=True)[self._distinct_row]

    def sample(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a few regions, and their groups. Random rows would leave their copies behind."""
        random, members = np.random.RandomState(self._seed), np.arange(len(self._points))
        cells = [members]
        while sum(map(len, cells)) > most:
            cells = [half for cell in cells for half in _halve(self._points, cell, random)]
            if len(cells) > _SAMPLED_CELLS:
                cells = [cells[pair + random.randint(2)] for pair in range(0, len(cells), 2)]
        members = np.sort(np.concatenate(cells))
        groups = np.full(len(self._points), -1)
        groups[members] = self._join(members, _PASSES_FOR_A_SAMPLE, adopts_strays=False)
        rows = np.flatnonzero(groups[self._distinct_row] >= 0)
        return rows, groups[self._distinct_row[rows]]

    def _join(self, members: np.ndarray, n_passes: int, adopts_strays: bool) -> np.ndarray:
        points, each = self._points[members], np.arange(len(members))

        def search(number: int) -> np.ndarray:
            found = np.empty(len(points), _NEIGHBOURS)
            for cell in _cells(points, np.random.RandomState([self._seed, number])):
                found[cell] = _neighbours(points, cell)
            return found

        n_threads = self._n_threads if len(points) >= _FEWEST_FOR_THREADS else 1
        passes = np.stack(list(ordered_map(search, range(n_passes), n_threads)))
        groups = _components(list(passes["first_copy"]))
        if adopts_strays:
            best = passes[passes["square"].argmin(axis=0), each]
            is_stray = (np.bincount(groups)[groups] == 1) & best["is_close"]
            groups = _components([groups, np.where(is_stray, best["nearest"], each)])
        is_chain = np.bincount(groups)[groups] > max(_LARGEST_SHARE * len(points), _NEIGHBOUR)
        return np.where(is_chain, each, groups)


def standardised(values: np.ndarray) -> np.ndarray:
    """In standard deviations, since ranks would magnify slight noise on a column of ties."""
    known = values[~np.isnan(values)]
    with np.errstate(all="ignore"):
        scaled = (values - known.mean()) / (known.std() or 1) if len(known) else values
    return np.where(np.isnan(scaled), _MISSING_AT, scaled).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _as_points(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Many columns are added up into few, with random signs, which about keeps the distances."""
    n_columns = matrix.shape[1]
    points = np.zeros((len(matrix), min(n_columns, _MOST_DIMENSIONS)), np.int32, order="F")
    signs = np.random.RandomState(0).choice([-1, 1], n_columns)
    for column, sign in enumerate(signs.tolist()):
        steps = standardised(matrix[:, column]) * (sign * _STEPS_PER_DEVIATION)
        points[:, column % _MOST_DIMENSIONS] += steps.astype(np.int32)
    return np.ascontiguousarray(points).take(rows, axis=0)


def _halve(
    points: np.ndarray, cell: np.ndarray, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    direction = random.randint(-64, 65, points.shape[1], np.int64)
    # A row's place settles ties, so the halves are even.
    heights = points.take(cell, axis=0) @ direction * len(cell) + np.arange(len(cell))
    is_low = heights < np.partition(heights, len(cell) // 2)[len(cell) // 2]
    return cell[is_low], cell[~is_low]


def _cells(points: np.ndarray, random: np.random.RandomState) -> Iterator[np.ndarray]:
    pending = [np.arange(len(points))]
    while pending:
        cell = pending.pop()
        if len(cell) > _CELL_ROWS:
            pending += _halve(points, cell, random)
        else:
            yield cell


def _neighbours(points: np.ndarray, cell: np.ndarray) -> np.ndarray:
    inside, found = points[cell].astype(np.float64), np.empty(len(cell), _NEIGHBOURS)
    products = inside @ inside.T
    squares = np.diagonal(products)[:, None] + np.diagonal(products) - 2 * products
    far = np.sort(squares, axis=1)[:, min(_NEIGHBOUR, len(cell) - 1) :]
    # A row with more than 20 copies shows by a jump in its distances further out.
    after_jump = far[:, 1:] * (far[:, 1:] > _TIMES_NEARER**2 * far[:, :-1])
    reach = np.maximum(far[:, 0], after_jump.max(axis=1, initial=0))
    is_near = _TIMES_NEARER**2 * squares <= reach
    found["first_copy"] = cell[(is_near & is_near.T).argmax(axis=1)]
    np.fill_diagonal(squares, np.inf)
    nearest = squares.argmin(axis=1)
    found["nearest"], found["square"] = cell[nearest], squares[np.arange(len(cell)), nearest]
    least_reach = np.minimum(reach, reach[nearest])
    found["is_close"] = _TIMES_NEARER_FOR_STRAYS**2 * found["square"] <= least_reach
    return found


def _components(links: list[np.ndarray]) -> np.ndarray:
    """The lowest number that each one is linked to, in any number of steps."""
    lowest = np.arange(len(links[0]))
    while not all(np.array_equal(lowest, lowest[linked]) for linked in links):
        for linked in links:
            ours, theirs = lowest.copy(), lowest[linked]
            np.minimum.at(lowest, np.maximum(ours, theirs), np.minimum(ours, theirs))
            while not np.array_equal(lowest, further := lowest[lowest]):
                lowest = further
    return lowest

"""Find one's way in one tree of a model. Its nodes are numbered from 0, level by level."""

from typing import NamedTuple

import numpy as np

from treefold.core.predict.ensemble import Ensemble
from treefold.core.tree.nodes import ABOVE_ALL, MULTIWAY, SHARED, SUBSET
from treefold.core.tree.trace import count_branches
from treefold.errors import NotFound
from treefold.learning.explain import conditions
from treefold.schemas.explanations import Condition
from treefold.tables.features.encoder import MatrixColumn


class Possible(NamedTuple):
    """What the splits above a node leave of each feature that they test."""

    codes: dict[str, set[int]]
    never_missing: frozenset[str]


_ANYTHING = Possible({}, frozenset())


class TreeNavigator:
    def __init__(
        self,
        ensemble: Ensemble,
        columns: list[MatrixColumn],
        number: int = 0,
        above: Possible = _ANYTHING,
    ) -> None:
        trees, self._category_values = ensemble.trees, ensemble.category_values
        bounds = [*trees.roots.tolist(), len(trees.nodes)]
        if number >= len(trees.roots):
            raise NotFound(
                "member_not_found",
                f"There is no member {number}; this model's trees are 0 to {len(trees.roots) - 1}.",
            )
        start, stop = bounds[number : number + 2]
        self.trees, self._columns = trees, columns
        self.nodes, self.weight = trees.nodes[start:stop], trees.weight[start:stop]
        self.impurity = trees.impurity[start:stop]
        self.value_start = trees.value_start[start : stop + 1]
        self.n_branches = count_branches(self.nodes)
        self._first_child = np.cumsum(np.append(1, self.n_branches))
        self._conditions: dict[int, Condition] = {}
        self._possible = {0: above}

    def children(self, first: int, last: int | None = None) -> range:
        """Of one node, or of a run of nodes on one level."""
        return range(
            self._first_child[first], self._first_child[(first if last is None else last) + 1]
        )

    def parent(self, node: int) -> int:
        return int(self._first_child.searchsorted(node, side="right")) - 1

    def column(self, node: int) -> MatrixColumn:
        return self._columns[self.nodes[node]["column"]]

    def lineage(self, node: int) -> list[int]:
        """The nodes from the root to `node`."""
        if node >= len(self.nodes):
            raise NotFound(
                "node_not_found",
                f"There is no node {node}; this tree's nodes are 0 to {len(self.nodes) - 1}.",
            )
        line = [node]
        while line[-1]:
            line.append(self.parent(line[-1]))
        return line[::-1]

    def levels(self, node: int) -> list[range]:
        """The node, its children, their children, and so on."""
        levels = [range(node, node + 1)]
        while below := self.children(levels[-1][0], levels[-1][-1]):
            levels.append(below)
        return levels

    def path(self, node: int) -> list[Condition]:
        return [self.condition(each) for each in self.lineage(node)[1:]]

    def condition(self, node: int) -> Condition:
        """Of the branch into `node`, less the categories and missing values that cannot come this far."""
        if node not in self._conditions:
            parent = self.parent(node)
            described = self._describe(parent, node, self.possible_at(parent))
            self._conditions[node], self._possible[node] = described
        return self._conditions[node]

    def possible_at(self, node: int) -> Possible:
        if node not in self._possible:
            self.path(node)
        return self._possible[node]

    def _describe(self, parent: int, node: int, above: Possible) -> tuple[Condition, Possible]:
        split, column, siblings = self.nodes[parent], self.column(parent), self.children(parent)
        branch, operand, name = node - siblings.start, float(split["operand"]), column.feature.name
        if name in above.never_missing:
            share = 0.0
        elif split["missing"] == SHARED:
            share = float(self.weight[node] / self.weight[siblings].sum(dtype=np.float64))
        else:
            share = float(split["missing"] == branch)
        below = above if share else above._replace(never_missing=above.never_missing | {name})

        labels = column.feature.categories
        if split["kind"] == MULTIWAY:
            return conditions.among(column, {branch}, share), below
        means = self._category_values.get(int(split["column"]))
        if split["kind"] == SUBSET or (means is not None and operand < ABOVE_ALL):
            possible = above.codes.get(name, range(len(labels or ())))
            if means is None:
                codes = {code for code in possible if int(operand) >> code & 1 == branch}
            else:
                branches = np.where(np.isnan(means), split["missing"], means > operand)
                codes = set(np.flatnonzero(branches[:-1] == branch).tolist()).intersection(possible)
            below = below._replace(codes=below.codes | {name: codes})
            return conditions.among(column, codes, share), below
        if operand >= (ABOVE_ALL if labels is None or means is not None else len(labels)):
            return conditions.missing(column, share) if branch else conditions.known(column), below
        return conditions.compared(column, branch == 1, operand, share), below

"""The top levels of a tree, or of any of its subtrees, with a value at every node."""

from dataclasses import replace

import numpy as np

from treefold.errors import InvalidInput
from treefold.learning.explain.conditions import spell
from treefold.learning.explain.tree_nodes import TreeNavigator
from treefold.learning.model.model import Model
from treefold.learning.model.outputs import answers, keyed_values
from treefold.schemas.explanations import TreeFormat, TreeNode, TreeOptions, TreeView

# Without `max_depth`, a view has as many whole levels as fit in this many nodes.
USUAL_NODES: dict[TreeFormat, int] = {"json": 2_000, "rules": 2_000, "dot": 100, "svg": 100}
MAX_NODES = 50_000
MAX_NUMBERS = 1_000_000


def view_tree(model_id: str, model: Model, options: TreeOptions) -> TreeView:
    trees = model.ensemble.trees
    tree = TreeNavigator(model.ensemble, model.encoder.columns, options.member)
    path, levels = tree.path(options.node), tree.levels(options.node)
    n_levels = _count_shown_levels(levels, options, int(trees.slot_start[-1]))
    values, sizes = _sum_subtrees(tree, levels, n_levels)
    if not model.is_regression:
        values = values.round(14)  # So that rounding in the sums breaks no tie.
    if len(trees.roots) > 1:
        model = replace(model, threshold=None)  # It applies to the vote, not to a member.
    adds_to, shares = None, [None] * len(values)
    if model.ensemble.is_average:
        predictions = answers(model, values)
        shares = shares if model.is_regression else keyed_values(model, values)
    else:
        slot = trees.slots[tree.value_start[0]]
        adds_to, predictions = _score_name(model, slot), values[:, slot].tolist()
    nodes: list[TreeNode] = []
    for depth, level in enumerate(levels[:n_levels]):
        is_last = depth == n_levels - 1
        for node in level:
            place = len(nodes)
            nodes.append(
                TreeNode.model_construct(
                    id=node,
                    parent=tree.parent(node) if node else None,
                    depth=len(path) + depth,
                    condition=tree.condition(node) if node else None,
                    children=[] if is_last else list(tree.children(node)),
                    n_hidden=int(sizes[place]) - 1 if is_last else 0,
                    weight=as_written(tree.weight[node]),
                    impurity=as_written(tree.impurity[node]),
                    prediction=predictions[place],
                    probabilities=shares[place],
                )
            )
    return TreeView(
        model_id=model_id,
        targets=[output.name for output in model.outputs],
        member=options.member,
        n_members=len(trees.roots),
        adds_to=adds_to,
        n_nodes=len(tree.nodes),
        depth=int(trees.depths[options.member]),
        path=path,
        nodes=nodes,
    )


def _score_name(model: Model, slot: int) -> str:
    [target] = model.outputs
    subject = (
        target.name
        if target.categories is None
        else f"{target.name} = {spell(target.categories[slot])}"
    )
    return subject if model.scale == "value" else f"{model.scale.replace('_', ' ')} of {subject}"


def as_written(number: np.float32) -> float:
    """Without the digits that widening would invent."""
    return float(str(number))


def _count_shown_levels(levels: list[range], options: TreeOptions, n_slots: int) -> int:
    totals = np.cumsum([len(level) for level in levels])
    limit = min(MAX_NODES, MAX_NUMBERS // n_slots)
    if options.max_depth is None:
        usual = min(USUAL_NODES[options.format], limit)
        return min(len(levels), max(2, int((totals <= usual).sum())))
    n_levels = min(len(levels), options.max_depth + 1)
    if totals[n_levels - 1] > limit:
        raise InvalidInput(
            "too_many_nodes",
            f"That depth has {totals[n_levels - 1]:,} nodes, and a view of this model holds up to "
            f"{limit:,}. Ask for max_depth={(totals <= limit).sum() - 1}, and go further down "
            "with node=.",
        )
    return n_levels


def _sum_subtrees(
    tree: TreeNavigator, levels: list[range], n_levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each shown node's value, as the weighted mean of its leaves, and the size of its subtree."""
    trees, n_shown = tree.trees, sum(map(len, levels[:n_levels]))
    shape = (n_shown, trees.slot_start[-1])
    own, sums = np.zeros(shape), np.zeros(shape)
    weights, sizes = np.zeros(n_shown), np.zeros(n_shown, np.int64)
    is_leaf, links = np.zeros(n_shown, np.bool_), []
    # A node counts towards its own place if it is shown, and else towards its nearest shown ancestor's.
    places, n_placed = np.zeros(1, np.int64), 0
    for depth, level in enumerate(levels):
        span = slice(level.start, level.stop)
        n_branches, bounds = tree.n_branches[span], tree.value_start[level.start : level.stop + 1]
        entries, owners = (
            slice(bounds[0], bounds[-1]),
            np.arange(len(level)).repeat(np.diff(bounds)),
        )
        slots, values = trees.slots[entries], trees.values[entries]
        if depth < n_levels:
            parents, places = places, np.arange(n_placed, n_placed + len(level))
            n_placed += len(level)
            links.append((parents, places))
            own[places[owners], slots], is_leaf[places] = values, n_branches == 0
        np.add.at(sums, (places[owners], slots), tree.weight[span][owners] * values)
        np.add.at(weights, places, tree.weight[span] * (n_branches == 0))
        np.add.at(sizes, places, 1)
        places = places.repeat(n_branches)
    for parents, places in reversed(links[1:]):
        for totals in (sums, weights, sizes):
            np.add.at(totals, parents, totals[places])
    # A leaf keeps its own value, which it has even where no training row reached it.
    return np.divide(sums, weights[:, None], out=own, where=~is_leaf[:, None]), sizes

"""Each feature's best split at a node: the one grower, given that node's rows and one column."""

import numpy as np

from treefold.core.forest import pack
from treefold.core.growing import Grower
from treefold.core.nodes import LEAF
from treefold.core.sampling import population
from treefold.core.tracing import shares_reaching
from treefold.learning.explaining.member import Member
from treefold.learning.finishing import Finisher
from treefold.learning.model import Model
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe
from treefold.schemas.explanations import FeatureSplit, NodeSplits, SplitBranch


def score_splits(
    model_id: str, model: Model, node: int, problem: Problem, recipe: Recipe, seed: int
) -> NodeSplits:
    """`problem` holds the rows that the model was fitted on."""
    encoding, targets = model.encoding, problem.targets
    tree = Member(model.forest, encoding.columns)
    grown_on = Finisher(problem, recipe, problem.all_rows, seed).rows
    sample = recipe.population(problem, grown_on)
    shares = shares_reaching(tree.nodes, tree.weight, tree.lineage(node), problem.matrix)
    weights = sample.weights * shares[sample.rows]
    chosen = tree.column(node).feature.name if tree.nodes[node]["kind"] != LEAF else None
    best = {
        each.name: FeatureSplit(
            feature=each.name, score=None, chosen=each.name == chosen, branches=[]
        )
        for each in encoding.features
    }
    impurity = 0.0
    if weights.any():
        rules = recipe.rules(len(grown_on), 1)._replace(max_depth=1)
        at_node = population(sample.rows, weights)
        for place, column in enumerate(encoding.columns):
            only = slice(place, place + 1)
            alone = problem.columns._replace(info=problem.columns.info[only])
            stump = Grower(alone, targets, rules, at_node).grow(seed)
            root, parts, split = stump.facts[0], stump.facts[1:], best[column.feature.name]
            impurity = float(root["impurity"])
            score = float(parts["weight"] @ parts["impurity"] / root["weight"])
            if len(parts) and (split.score is None or score < split.score):
                uncut = np.arange(len(stump.nodes), dtype=np.uint32)
                packed = pack(stump, uncut, targets.slot_start, problem.is_category[only], False)
                worded = Member(packed, [column], above=tree.possible_at(node))
                split.score = score
                split.branches = [
                    SplitBranch(condition=worded.condition(child), weight=weight, impurity=rest)
                    for child, (weight, rest) in enumerate(
                        parts[["weight", "impurity"]].tolist(), 1
                    )
                ]
    return NodeSplits(
        model_id=model_id,
        node=node,
        path=tree.path(node),
        criterion=recipe.parameters.criterion,
        n_rows=int(np.count_nonzero(weights)),
        weight=float(weights.sum()),
        impurity=impurity,
        splits=sorted(best.values(), key=_rank),
    )


def _rank(split: FeatureSplit) -> tuple[float, bool]:
    """Scores that differ only by rounding tie, and the tree's own choice leads a tie."""
    return (np.inf if split.score is None else float(f"{split.score:.11e}")), not split.chosen

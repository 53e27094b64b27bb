"""Each feature's best split at a node: the one grower, given that node's rows and one column."""

import numpy as np

from treefold.core.data.samples import population
from treefold.core.grow.grower import Grower
from treefold.core.predict.ensemble import Ensemble
from treefold.core.tree.nodes import LEAF
from treefold.core.tree.pack import Truncated, pack
from treefold.core.tree.trace import shares_reaching
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees
from treefold.learning.algorithms.tree_fitting.prune import Pruner
from treefold.learning.explain.tree_nodes import TreeNavigator
from treefold.learning.model.model import Model
from treefold.schemas.explanations import FeatureSplit, NodeSplits, SplitBranch


def score_splits(
    model_id: str, model: Model, node: int, data: TrainingData, learner: ExactTrees, seed: int
) -> NodeSplits:
    """`data` holds the rows that the model was fitted on."""
    encoder, targets = model.encoder, data.targets
    tree = TreeNavigator(model.ensemble, encoder.columns)
    grown_on = Pruner(data, learner, data.all_rows, seed).rows
    sample = learner.population(data, grown_on)
    shares = shares_reaching(tree.nodes, tree.weight, tree.lineage(node), data.matrix)
    weights = sample.weights * shares[sample.rows]
    chosen = tree.column(node).feature.name if tree.nodes[node]["kind"] != LEAF else None
    best = {
        each.name: FeatureSplit(
            feature=each.name, score=None, chosen=each.name == chosen, branches=[]
        )
        for each in encoder.features
    }
    impurity = 0.0
    if weights.any():
        growth_params = learner.growth_params(len(grown_on), 1)._replace(max_depth=1)
        at_node = population(sample.rows, weights)
        for place, column in enumerate(encoder.columns):
            only = slice(place, place + 1)
            alone = data.columns._replace(info=data.columns.info[only])
            stump = Grower(alone, targets, growth_params, at_node).grow(seed)
            root, parts, split = stump.stats[0], stump.stats[1:], best[column.feature.name]
            impurity = float(root["impurity"])
            score = float(parts["weight"] @ parts["impurity"] / root["weight"])
            if len(parts) and (split.score is None or score < split.score):
                uncut = np.arange(len(stump.nodes), dtype=np.uint32)
                packed = pack(
                    [Truncated(stump, uncut)], 1, targets.slot_start, data.is_category[only], False
                )
                worded = TreeNavigator(Ensemble(packed), [column], above=tree.possible_at(node))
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
        criterion=learner.parameters.criterion,
        n_rows=int(np.count_nonzero(weights)),
        weight=float(weights.sum()),
        impurity=impurity,
        splits=sorted(best.values(), key=_rank),
    )


def _rank(split: FeatureSplit) -> tuple[float, bool]:
    """Scores that differ only by rounding tie, and the tree's own choice leads a tie."""
    return (np.inf if split.score is None else float(f"{split.score:.11e}")), not split.chosen

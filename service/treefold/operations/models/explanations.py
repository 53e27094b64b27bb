"""Explain a model's answers, and show its trees."""

from collections.abc import Callable, Sequence

from treefold.core.jit.threads import all_cores
from treefold.errors import Conflict, InvalidInput, NotFound
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees
from treefold.learning.explain.predictions import Row, explain_rows
from treefold.learning.explain.rules_and_dot import to_dot, to_rules
from treefold.learning.explain.split_scores import score_splits
from treefold.learning.explain.svg import to_svg
from treefold.learning.explain.tree_nodes import TreeNavigator
from treefold.learning.explain.tree_view import view_tree
from treefold.learning.search.expand_grid import learner_for
from treefold.operations.context import Context
from treefold.operations.jobs.kinds.training import open_job_data
from treefold.operations.models.registry import get_model, open_model
from treefold.schemas.explanations import (
    Explanations,
    NodeSplits,
    TreeFormat,
    TreeOptions,
    TreeView,
)

_RENDERERS: dict[TreeFormat, Callable[[TreeView], str]] = {
    "json": TreeView.model_dump_json,
    "rules": to_rules,
    "dot": to_dot,
    "svg": to_svg,
}


def explain(
    context: Context,
    ref: str,
    rows: Sequence[Row],
    threshold: float | None = None,
    interval: float | None = None,
) -> Explanations:
    model_id, model = open_model(context, ref)
    return explain_rows(model_id, model.with_threshold(threshold), rows, all_cores(), interval)


def get_tree(context: Context, ref: str, options: TreeOptions) -> TreeView:
    return view_tree(*open_model(context, ref), options)


def render_tree(context: Context, ref: str, options: TreeOptions) -> str:
    """The tree as text in `options.format`."""
    return _RENDERERS[options.format](get_tree(context, ref, options))


def get_node_splits(context: Context, ref: str, node: int) -> NodeSplits:
    details = get_model(context, ref)
    if not ALGORITHMS[details.algorithm].is_single_tree:
        raise InvalidInput(
            "not_a_single_tree",
            f"Splits are scored for a single tree, and this model is a {details.algorithm}. "
            "Train one with cart, id3 or c45.",
        )
    model_id, model = open_model(context, details.id)
    TreeNavigator(model.ensemble, model.encoder.columns).lineage(
        node
    )  # Refuse before the table is read.
    plan = details.training_plan
    try:
        job_data = open_job_data(context, plan, all_cores())
    except NotFound:
        raise Conflict(
            "dataset_deleted",
            f"Scoring splits needs the model's training rows, and dataset {plan.dataset_id} has "
            "been deleted. Upload it again and retrain the model.",
        ) from None
    learner = learner_for(plan, details.training_result.best_params, job_data.outputs)
    assert isinstance(learner, ExactTrees)
    return score_splits(model_id, model, node, job_data.served.data, learner, plan.seed)

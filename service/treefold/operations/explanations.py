"""Explain a model's answers, and show its trees."""

from collections.abc import Callable, Sequence

from treefold.core.threads import all_cores
from treefold.errors import Conflict, InvalidInput, NotFound
from treefold.learning.explaining.drawing import to_svg
from treefold.learning.explaining.member import Member
from treefold.learning.explaining.rows import Row, explain_rows
from treefold.learning.explaining.splits import score_splits
from treefold.learning.explaining.texts import to_dot, to_rules
from treefold.learning.explaining.views import view_tree
from treefold.learning.grids import recipe_for
from treefold.operations.context import Context
from treefold.operations.models import get_model, open_model
from treefold.operations.training import open_workbench
from treefold.schemas.explanations import (
    Explanations,
    NodeSplits,
    TreeFormat,
    TreeOptions,
    TreeView,
)
from treefold.schemas.parameters import is_forest
from treefold.schemas.training import Plan

_RENDERERS: dict[TreeFormat, Callable[[TreeView], str]] = {
    "json": TreeView.model_dump_json,
    "rules": to_rules,
    "dot": to_dot,
    "svg": to_svg,
}


def explain(context: Context, ref: str, rows: Sequence[Row]) -> Explanations:
    return explain_rows(*open_model(context, ref), rows, all_cores())


def get_tree(context: Context, ref: str, options: TreeOptions) -> TreeView:
    return view_tree(*open_model(context, ref), options)


def render_tree(context: Context, ref: str, options: TreeOptions) -> str:
    """The tree as text in `options.format`."""
    return _RENDERERS[options.format](get_tree(context, ref, options))


def get_node_splits(context: Context, ref: str, node: int) -> NodeSplits:
    details = get_model(context, ref)
    if is_forest(details.algorithm):
        raise InvalidInput(
            "not_a_single_tree",
            f"Splits are scored for a single tree, and this model is a {details.algorithm}. "
            "Train one with cart, id3 or c45.",
        )
    model_id, model = open_model(context, details.id)
    Member(model.forest, model.encoding.columns).lineage(node)  # Refuse before the table is read.
    plan = Plan.model_validate(details.plan)
    try:
        bench = open_workbench(context, plan, all_cores())
    except NotFound:
        raise Conflict(
            "dataset_deleted",
            f"Scoring splits needs the model's training rows, and dataset {plan.dataset_id} has "
            "been deleted. Upload it again and retrain the model.",
        ) from None
    recipe = recipe_for(plan, details.result["best_params"], bench.outputs)
    fitting = bench.everything if bench.is_refitted else bench.training
    return score_splits(model_id, model, node, fitting.problem, recipe, plan.seed)

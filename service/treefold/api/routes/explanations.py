from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Query, Response

from treefold.api.dependencies import AppContext
from treefold.operations.models import effects, explanations
from treefold.schemas.explanations import (
    Effect,
    EffectOptions,
    ExplanationRequest,
    Explanations,
    NodeSplits,
    TreeFormat,
    TreeOptions,
    TreeView,
)

router = APIRouter(prefix="/v1/models", tags=["explanations"])

_TEXT_TYPES: dict[TreeFormat, str] = {
    "rules": "text/plain",
    "dot": "text/vnd.graphviz",
    "svg": "image/svg+xml",
}


@router.post("/{ref}/explain", response_model=Explanations)
def explain(ref: str, body: ExplanationRequest, context: AppContext) -> Response:
    """Each feature's exact TreeSHAP contribution to each row's answer, and a single tree's path.

    Takes up to 1,000 rows, and fewer for a very large or very wide model.
    """
    explained = explanations.explain(context, ref, body.rows, body.threshold, body.interval)
    # A row at a time: one call for a million numbers would keep every other thread waiting.
    rows = b",".join([orjson.dumps(row) for row in explained.contributions])
    others = explained.model_dump_json(exclude={"contributions"}).encode().removesuffix(b"}")
    return Response(b'%b,"contributions":[%b]}' % (others, rows), media_type="application/json")


@router.get("/{ref}/effects")
def get_effect(ref: str, options: Annotated[EffectOptions, Query()], context: AppContext) -> Effect:
    """A feature's partial dependence, over a sample of the training rows that the job kept.

    It gives up to 20 values of a number or date, or the 100 most common categories, and equals
    scikit-learn's `partial_dependence` with `method="brute"` on the same rows.
    """
    return effects.get_effect(context, ref, options.feature)


@router.get(
    "/{ref}/tree",
    response_model=TreeView,
    responses={
        200: {"content": {each: {"schema": {"type": "string"}} for each in _TEXT_TYPES.values()}}
    },
)
def get_tree(ref: str, options: Annotated[TreeOptions, Query()], context: AppContext) -> Response:
    """A tree, or one member of a forest, as JSON, rules, Graphviz DOT or an SVG picture.

    By default it shows the levels that fit in 2,000 nodes, or in 100 for DOT and SVG. With more
    than two classes, a boosted model's trees take the classes in turn.
    """
    media_type = _TEXT_TYPES.get(options.format, "application/json")
    return Response(explanations.render_tree(context, ref, options), media_type=media_type)


@router.get("/{ref}/tree/nodes/{node}/splits")
def get_node_splits(ref: str, node: Annotated[int, Path(ge=0)], context: AppContext) -> NodeSplits:
    """Each feature's best split at a node of a single tree. Needs the dataset it was trained on."""
    return explanations.get_node_splits(context, ref, node)

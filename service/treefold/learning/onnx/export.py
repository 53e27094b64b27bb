"""A whole model as an ONNX file that answers exactly as the service does."""

import json

import numpy as np
from onnx import ModelProto, TensorProto, helper

import treefold
from treefold.errors import InvalidInput
from treefold.learning.model.model import Model
from treefold.learning.onnx.ensemble import add_ensemble
from treefold.learning.onnx.graph import ML_DOMAIN, Graph
from treefold.learning.onnx.inputs import add_matrix
from treefold.schemas.common import Label

_OPSETS = {"": 21, ML_DOMAIN: 5}
_IR_VERSION = 10


def to_onnx(model: Model) -> bytes:
    if model.ensemble.trees.shares_rows:
        raise InvalidInput(
            "not_exportable",
            f"ONNX cannot express this {model.algorithm} model exactly: it shares a row with a "
            "missing value between all of a node's branches, and an ONNX tree takes only one. "
            "Download format=joblib, or train with another algorithm.",
        )
    proto = ModelProto(
        ir_version=_IR_VERSION,
        opset_import=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="treefold",
        producer_version=treefold.__version__,
    )
    proto.graph.name = model.algorithm
    encoder = model.encoder
    graph = Graph(proto.graph, reserved=(feature.name for feature in encoder.features))
    n_levels = np.array([len(column.feature.categories or ()) for column in encoder.columns])
    _add_outputs(
        graph,
        add_ensemble(
            graph,
            add_matrix(graph, encoder, model.ensemble.category_values),
            model.ensemble,
            n_levels,
        ),
        model,
    )
    classes = {output.name: output.categories for output in model.outputs}
    helper.set_model_props(proto, {"classes": json.dumps(classes)})
    return proto.SerializeToString()


def _add_outputs(graph: Graph, means: str, model: Model) -> None:
    for output, start in zip(model.outputs, model.ensemble.trees.slot_start.tolist(), strict=False):
        suffix = f".{output.name}" if len(model.outputs) > 1 else ""
        if output.categories is None:
            numbers = graph.apply("Gather", means, start, axis=1)
            graph.give(numbers, f"prediction{suffix}", TensorProto.DOUBLE)
            continue
        labels = _as_array(output.categories)
        shares = graph.apply("Slice", means, [start], [start + len(labels)], [1])
        answers = graph.apply("Gather", labels, _decide(graph, shares, model))
        graph.give(answers, f"prediction{suffix}", helper.np_dtype_to_tensor_dtype(labels.dtype))
        graph.give(shares, f"probabilities{suffix}", TensorProto.DOUBLE, len(labels))


def _as_array(labels: list[Label]) -> np.ndarray:
    return np.array(labels, object if isinstance(labels[0], str) else None)


def _decide(graph: Graph, shares: str, model: Model) -> str:
    """`metrics.decide` as operators. `ArgMax` gives the first class in a tie."""
    positive = model.positive
    if positive is None or model.threshold is None:
        return graph.apply("ArgMax", shares, axis=1, keepdims=0)
    share = graph.apply("Gather", shares, positive, axis=1)
    is_positive = graph.apply("GreaterOrEqual", share, float(model.threshold))
    return graph.apply("Where", is_positive, positive, 1 - positive)

"""The part of a graph that turns one input per feature into the model's matrix."""

from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from treefold.learning.onnx.graph import ML_DOMAIN, Graph
from treefold.tables.features.encoder import Encoder, MatrixColumn
from treefold.tables.features.feature import Feature
from treefold.tables.types.dates import DAY
from treefold.tables.types.spellings import SHORT_TRUTHS

_DAYS_IN_400_YEARS = 146_097.0
_DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468.0
_WEEKDAY_OF_1970 = 3.0


def add_matrix(
    graph: Graph, encoder: Encoder, category_values: Mapping[int, np.ndarray] = {}
) -> str:
    for feature in encoder.features:
        element_type = TensorProto.DOUBLE if feature.categories is None else TensorProto.STRING
        graph.proto.input.append(
            helper.make_tensor_value_info(feature.name, element_type, ["N", 1])
        )
    columns = [
        _column(graph, each)
        if each.feature.categories is None
        else _codes(graph, each.feature, category_values.get(place))
        for place, each in enumerate(encoder.columns)
    ]
    return graph.apply("Concat", *columns, axis=1)


def _column(graph: Graph, column: MatrixColumn) -> str:
    """Dates stay in float64 throughout: whole numbers are exact there, and NaN carries through."""
    feature, part = column
    if part == "value":
        numbers = feature.name
        for mark in feature.missing_numbers if feature.type == "number" else ():
            numbers = graph.apply(
                "Where", graph.apply("Equal", numbers, float(mark)), np.nan, numbers
            )
        return numbers
    if part == "hour":
        return _remainder(graph, _quotient(graph, feature.name, 3600.0), 24.0)
    days = _quotient(graph, feature.name, float(DAY))
    if part == "weekday":
        return _remainder(graph, graph.apply("Add", days, _WEEKDAY_OF_1970), 7.0)
    return _month(graph, days)


def _codes(graph: Graph, feature: Feature, means: np.ndarray | None) -> str:
    """ONNX matches text exactly, so list the usual spellings that the service takes for a label."""
    texts = [*map(str, feature.categories or ()), *SHORT_TRUTHS]
    codes = {"": np.nan}
    for text in texts:
        spellings = (
            text,
            text.lower(),
            text.upper(),
            text.title(),
            text.removesuffix(".0"),
            f"{text}.0",
        )
        for spelling in dict.fromkeys(spellings):
            if (code := feature.encode_value(spelling)) >= 0:
                codes[spelling] = codes[f" {spelling}"] = (
                    code if means is None else means[int(code)]
                )
    return graph.apply(
        "LabelEncoder",
        feature.name,
        domain=ML_DOMAIN,
        keys_strings=list(codes),
        values_tensor=numpy_helper.from_array(np.array(list(codes.values()))),
        default_tensor=numpy_helper.from_array(np.array([np.nan])),
    )


def _quotient(graph: Graph, value: str, divisor: float) -> str:
    return graph.apply("Floor", graph.apply("Div", value, divisor))


def _remainder(graph: Graph, value: str, divisor: float) -> str:
    return graph.apply("Sub", value, graph.apply("Mul", _quotient(graph, value, divisor), divisor))


def _month(graph: Graph, days: str) -> str:
    """In years that start in March, the leap day comes last and five months always take 153 days."""
    day = graph.apply("Add", days, _DAYS_FROM_MARCH_OF_YEAR_0_TO_1970)
    # The day of the century, then of the year: each lasts a quarter of a period with one leap day.
    for four_periods in (_DAYS_IN_400_YEARS, 4 * 365 + 1.0):
        quarters = graph.apply("Add", graph.apply("Mul", day, 4.0), 3.0)
        day = _quotient(graph, _remainder(graph, quarters, four_periods), 4.0)
    from_march = _quotient(graph, graph.apply("Add", graph.apply("Mul", day, 5.0), 2.0), 153.0)
    return graph.apply("Add", _remainder(graph, graph.apply("Add", from_march, 2.0), 12.0), 1.0)

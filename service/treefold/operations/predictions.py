"""The one prediction path."""

from collections.abc import Mapping, Sequence
from typing import Any

from treefold.operations.context import Context
from treefold.operations.models import open_model


def predict(
    context: Context, ref: str, rows: Sequence[Mapping[str, object]], with_probabilities: bool
) -> dict[str, Any]:
    model_id, model = open_model(context, ref)
    matrix, warnings = model.encoding.encode_rows(rows)
    values = model.forest.predict(matrix)
    names = [output.name for output in model.outputs]

    def by_row(by_target: Sequence[Sequence[Any]]) -> Sequence[Any]:
        if len(names) == 1:
            return by_target[0]
        return [dict(zip(names, line, strict=True)) for line in zip(*by_target, strict=True)]

    answer = {
        "model_id": model_id,
        "predictions": by_row(model.answers(values)),
        "warnings": warnings,
    }
    if with_probabilities and not model.is_regression:
        answer["probabilities"] = by_row(
            [
                [
                    dict(zip(map(str, output.categories or ()), line, strict=True))
                    for line in part.tolist()
                ]
                for output, part in zip(model.outputs, model.by_target(values), strict=True)
            ]
        )
    return answer

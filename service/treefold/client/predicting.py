"""Predict for a DataFrame of any length, in pieces that the service accepts."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from treefold.errors import InvalidInput, TooLarge

if TYPE_CHECKING:
    import pandas as pd

# About 16 MB of numbers. A service with lower limits says so, and the pieces are then halved.
_CELLS_PER_PIECE = 2_000_000
_ROWS_PER_PIECE = 100_000


class ServiceWarning(UserWarning):
    """One of an answer's `warnings`, where the result has no place for them."""


def predict_frame(
    send: Callable[[str, bytes], dict[str, Any]], ref: str, frame: "pd.DataFrame"
) -> "pd.DataFrame":
    from treefold.client import frames

    table = frames.to_table(frame)
    size = min(_ROWS_PER_PIECE, _CELLS_PER_PIECE // max(1, table.num_columns))
    pieces: list[pd.DataFrame] = []
    notices: dict[tuple[str, str], str] = {}
    start = 0
    while start < len(frame) or not pieces:
        piece = table.slice(start, size)
        where = f"Counting rows from {start:,}: " if start else ""
        try:
            answer = send(ref, frames.to_parquet(piece))
        except TooLarge:
            if not (size := piece.num_rows // 2):
                raise
            continue
        except InvalidInput as error:
            raise InvalidInput(error.code, where + error.detail) from None
        ref = answer["model_id"]  # A promotion meanwhile must not mix two models' answers.
        for notice in answer["warnings"]:
            subject = (notice["code"], notice["message"].partition(" holds ")[0])
            notices.setdefault(subject, where + notice["message"])
        pieces.append(frames.from_answer(answer))
        start += size
    for message in notices.values():
        warnings.warn(message, ServiceWarning, stacklevel=3)
    predicted = frames.joined(pieces, frame.index)
    predicted.attrs["model_id"] = ref
    if "threshold" in answer:
        predicted.attrs["threshold"] = answer["threshold"]
    return predicted

"""An ordinary FastAPI and pydantic endpoint over ONNX Runtime, with no keys and no metrics.

It is `async` and predicts on one thread, which is the faster way to write it for single rows.
"""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel, create_model

FOLDER = Path(os.environ["MODEL_FOLDER"])
CODES = json.loads((FOLDER / "codes.json").read_text())  # Null for a column of numbers.

options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = 1, 3
session = onnxruntime.InferenceSession(FOLDER / "model.onnx", options)
app = FastAPI()

Row = create_model("Row", **{name: (str if CODES[name] else float) | None for name in CODES})


class Rows(BaseModel):
    rows: list[Row]


class Answer(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


@app.post("/predict")
async def predict(body: Rows) -> Answer:
    matrix = [
        [
            CODES[name].get(value, math.nan) if CODES[name] else value
            for name, value in vars(row).items()
        ]
        for row in body.rows
    ]
    labels, shares = session.run(None, {"X": np.array(matrix, np.float32)})
    return Answer(predictions=labels.tolist(), probabilities=shares.tolist())


async def bare_app(scope: dict, receive: Callable, send: Callable) -> None:
    """What the server alone costs: it reads the body, and gives a fixed answer."""
    if scope["type"] == "http":
        await receive()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})

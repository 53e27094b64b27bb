"""The model file. It holds only arrays and plain values, so that moving code breaks none."""

import os
from typing import IO, Any

import joblib

from treefold.core.predict.ensemble import Ensemble
from treefold.errors import InvalidInput
from treefold.learning.model.model import Model
from treefold.tables.features.encoder import Encoder

FORMAT_VERSION = 1


def model_to_plain(model: Model) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "features": model.encoder.to_plain(),
        "targets": Encoder(model.outputs).to_plain(),
        "forest": model.ensemble.to_plain(),
        "algorithm": model.algorithm,
        "positive_class": model.positive_class,
        "threshold": model.threshold,
    }


def model_from_plain(stored: object) -> Model:
    if not isinstance(stored, dict) or "format_version" not in stored:
        raise InvalidInput("not_a_model", "This file is not a Treefold model.")
    if stored["format_version"] > FORMAT_VERSION:
        raise InvalidInput(
            "newer_model_format",
            f"This model has format {stored['format_version']}, and this Treefold reads up to "
            f"{FORMAT_VERSION}. Upgrade Treefold.",
        )
    return Model(
        Encoder.from_plain(stored["features"]),
        Encoder.from_plain(stored["targets"]).features,
        Ensemble.from_plain(stored["forest"]),
        stored["algorithm"],
        stored["positive_class"],
        stored["threshold"],
    )


def save_model(model: Model, file: IO[bytes]) -> None:
    joblib.dump(model_to_plain(model), file)


def load_model(source: str | os.PathLike[str] | IO[bytes]) -> Model:
    """Load a model file. Like any joblib file it can run code, so load only files that you trust."""
    return model_from_plain(joblib.load(source))

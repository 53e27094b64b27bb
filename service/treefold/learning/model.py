"""A trained model, and its file: arrays and plain values only, so that moving code breaks none."""

import os
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Any, cast

import joblib
import numpy as np

from treefold.core.forest import Forest
from treefold.errors import InvalidInput
from treefold.learning.metrics import decide
from treefold.schemas.common import Label
from treefold.schemas.parameters import Algorithm
from treefold.tables.encoding import Encoding
from treefold.tables.features import Feature

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Model:
    encoding: Encoding
    outputs: list[Feature]
    forest: Forest
    algorithm: Algorithm
    positive_class: Label | None
    threshold: float | None = None  # The positive class is predicted from this probability up.

    @property
    def positive(self) -> int | None:
        labels = self.outputs[0].categories or []
        return None if self.positive_class is None else labels.index(self.positive_class)

    @property
    def is_regression(self) -> bool:
        return self.outputs[0].categories is None

    def by_target(self, values: np.ndarray) -> list[np.ndarray]:
        """Part what `forest.predict` gives: each target's class shares, or its one column."""
        bounds = self.forest.slot_start.tolist()
        return [values[:, start:stop] for start, stop in pairwise(bounds)]

    def answers(self, values: np.ndarray) -> list[list[Label]]:
        """For each target, every row's label or number."""
        return [
            part[:, 0].tolist()
            if output.categories is None
            else [
                output.categories[code]
                for code in decide(part, self.positive, self.threshold).tolist()
            ]
            for output, part in zip(self.outputs, self.by_target(values), strict=True)
        ]

    def save(self, file: IO[bytes]) -> None:
        stored = {
            "format_version": FORMAT_VERSION,
            "features": self.encoding.to_plain(),
            "targets": Encoding(self.outputs).to_plain(),
            "forest": self.forest.to_arrays(),
            "algorithm": self.algorithm,
            "positive_class": self.positive_class,
            "threshold": self.threshold,
        }
        joblib.dump(stored, file)


def load_model(source: str | os.PathLike[str] | IO[bytes]) -> Model:
    """Load a model file. Like any joblib file it can run code, so load only files that you trust."""
    stored = cast(dict[str, Any], joblib.load(source))
    if not isinstance(stored, dict) or "format_version" not in stored:
        raise InvalidInput("not_a_model", "This file is not a Treefold model.")
    if stored["format_version"] > FORMAT_VERSION:
        raise InvalidInput(
            "newer_model_format",
            f"This model has format {stored['format_version']}, and this Treefold reads up to "
            f"{FORMAT_VERSION}. Upgrade Treefold.",
        )
    return Model(
        Encoding.from_plain(stored["features"]),
        Encoding.from_plain(stored["targets"]).features,
        Forest(**stored["forest"]),
        stored["algorithm"],
        stored["positive_class"],
        stored.get("threshold"),
    )

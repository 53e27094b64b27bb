"""A trained model: how it reads rows, its trees, and how it answers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from treefold.core.jit.threads import all_cores
from treefold.core.predict.ensemble import Ensemble
from treefold.core.predict.leaf_masks import most_mask_bytes
from treefold.errors import InvalidInput
from treefold.learning.model.intervals import ErrorModel
from treefold.learning.scores.metrics import decide
from treefold.schemas.common import AlgorithmName, Label
from treefold.schemas.explanations import Effect, Scale
from treefold.tables.features.encoder import Encoder
from treefold.tables.features.feature import Feature

if TYPE_CHECKING:
    import pandas as pd

# A category is a Python object in a list, and a key in its feature's look-up tables.
_BYTES_PER_CATEGORY = 250
_BYTES_PER_FEATURE = 1000


class PredictionWarning(UserWarning):
    """What the service would put in an answer's `warnings`."""


@dataclass(frozen=True, eq=False)
class Model:
    encoder: Encoder
    outputs: list[Feature]
    ensemble: Ensemble
    algorithm: AlgorithmName
    positive_class: Label | None
    threshold: float | None = None  # The positive class is predicted from this probability up.
    error_models: Sequence[ErrorModel] = ()  # For intervals: one for each target, or none.

    @cached_property
    def positive(self) -> int | None:
        labels = self.outputs[0].categories or []
        return None if self.positive_class is None else labels.index(self.positive_class)

    @cached_property
    def deciding_threshold(self) -> float | None:
        """What an answer says that it was decided by. Null unless there are two classes."""
        if self.positive is None:
            return None
        return 0.5 if self.threshold is None else self.threshold

    def with_threshold(self, threshold: float | None) -> "Model":
        """The same trees, deciding by another threshold. None keeps the model's own."""
        if threshold is None:
            return self
        if self.positive is None:
            raise InvalidInput(
                "invalid_threshold", "`threshold` needs a model of one target with two classes."
            )
        if not 0 <= threshold <= 1:
            detail = f"`threshold` is a probability from 0 to 1, not {threshold}."
            raise InvalidInput("invalid_threshold", detail)
        return replace(self, threshold=float(threshold))

    @property
    def is_regression(self) -> bool:
        return self.outputs[0].categories is None

    @cached_property
    def n_bytes(self) -> int:
        """About the memory that the model takes once it has predicted."""
        trees, columns = self.ensemble.trees, (*self.encoder.features, *self.outputs)
        n_categories = sum(len(column.categories or ()) for column in columns)
        return (
            trees.n_bytes
            + most_mask_bytes(trees)
            + sum(each.n_bytes for each in self.error_models)
            + _BYTES_PER_FEATURE * len(columns)
            + _BYTES_PER_CATEGORY * n_categories
        )

    @cached_property
    def label_keys(self) -> list[list[str]]:
        """For each target, its labels as the keys of probabilities."""
        return [[str(label) for label in output.categories or ()] for output in self.outputs]

    @cached_property
    def _labels(self) -> list[np.ndarray | None]:
        return [
            None if not labels else np.array(labels, object if isinstance(labels[0], str) else None)
            for labels in (output.categories for output in self.outputs)
        ]

    @cached_property
    def _slots(self) -> list[slice]:
        return [slice(*bounds) for bounds in pairwise(self.ensemble.trees.slot_start.tolist())]

    @property
    def n_slots(self) -> int:
        return self.ensemble.trees.n_slots

    @property
    def scale(self) -> Scale:
        """On which the trees' values add up."""
        if self.ensemble.link == "identity":
            return "value" if self.is_regression else "probability"
        return "log" if self.is_regression else "log_odds" if self.n_slots == 2 else "logit"

    def predict_values(self, matrix: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """For encoded rows, each class's probability or each target's number: (n_rows, n_slots)."""
        return self.ensemble.predict(matrix, n_threads)

    def by_target(self, values: np.ndarray) -> list[np.ndarray]:
        """Split what `predict_values` gives: each target's class shares, or its one column."""
        return [values[:, slots] for slots in self._slots]

    def decisions(self, values: np.ndarray) -> list[np.ndarray]:
        """For each target, every row's label or number. Every way of predicting ends here."""
        return [
            part[:, 0] if labels is None else labels[decide(part, self.positive, self.threshold)]
            for labels, part in zip(self._labels, self.by_target(values), strict=True)
        ]

    def answers(self, values: np.ndarray) -> list[list[Label]]:
        return [line.tolist() for line in self.decisions(values)]

    def answer_columns(
        self, values: np.ndarray, with_probabilities: bool = True
    ) -> dict[str, np.ndarray]:
        """The answer as a flat table: predictions first, then a column for each label."""
        names = [output.name for output in self.outputs]
        several = len(names) > 1
        columns = {
            f"prediction_{name}" if several else "prediction": line
            for name, line in zip(names, self.decisions(values), strict=True)
        }
        if with_probabilities:
            for name, keys, part in zip(
                names, self.label_keys, self.by_target(values), strict=True
            ):
                prefix = f"probability_{name}=" if several else "probability_"
                columns |= {prefix + key: part[:, place] for place, key in enumerate(keys)}
        return columns

    def intervals(
        self, matrix: np.ndarray, values: np.ndarray, level: float, n_threads: int = 1
    ) -> list[np.ndarray]:
        """For each target, every row's low and high, around the `values` predicted for `matrix`."""
        if not self.is_regression:
            detail = "`interval` needs a numeric target. This model gives each class's probability."
            raise InvalidInput("invalid_interval", detail)
        if not 0 < level < 1:
            detail = f"`interval` is a share between 0 and 1, such as 0.9, not {level}."
            raise InvalidInput("invalid_interval", detail)
        if not self.error_models:
            raise InvalidInput(
                "no_intervals",
                "This model has no out-of-fold errors on record, which intervals are made from. It "
                "comes from Treefold 0.1.0, or had `intervals` off or too few rows. Retrain it.",
            )
        found = []
        for output, errors, predicted in zip(
            self.outputs, self.error_models, values.T, strict=True
        ):
            found.append(bounds := errors.bounds(matrix, predicted, level, n_threads))
            if (output.low or 0) >= 0:  # A price or a count. Its prediction stays within, though.
                bounds[:, 0] = np.maximum(bounds[:, 0], np.minimum(predicted, 0))
        return found

    def interval_columns(
        self, matrix: np.ndarray, values: np.ndarray, level: float, n_threads: int = 1
    ) -> dict[str, np.ndarray]:
        by_target = self.intervals(matrix, values, level, n_threads)
        return {
            f"interval_{end}" + (f"_{output.name}" if len(self.outputs) > 1 else ""): line
            for output, bounds in zip(self.outputs, by_target, strict=True)
            for end, line in zip(("low", "high"), bounds.T, strict=True)
        }

    def answer_types(self, with_probabilities: bool = True) -> dict[str, np.dtype]:
        """The names and types of `answer_columns`."""
        columns = self.answer_columns(np.empty((0, self.n_slots)), with_probabilities)
        return {name: values.dtype for name, values in columns.items()}

    def predict(self, frame: "pd.DataFrame", *, threshold: float | None = None) -> np.ndarray:
        """Each row's label or number, with a column for each target if there are several."""
        lines = self.with_threshold(threshold).decisions(
            self.predict_values(self._encode(frame), all_cores())
        )
        if len(lines) == 1:
            return lines[0]
        mixed = len({line.dtype for line in lines}) > 1
        return np.stack(lines, axis=1, dtype=object if mixed else None)

    def predict_proba(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """A column for each label; with several targets, for each (target, label)."""
        import pandas as pd

        if self.is_regression:
            raise InvalidInput("no_probabilities", "A regression has no classes. Use `predict`.")
        pairs = [(each.name, label) for each in self.outputs for label in each.categories or ()]
        columns = pd.MultiIndex.from_tuples(pairs)
        return pd.DataFrame(
            self.predict_values(self._encode(frame), all_cores()),
            frame.index,
            columns if len(self.outputs) > 1 else columns.get_level_values(1),
        )

    def predict_interval(self, frame: "pd.DataFrame", level: float = 0.9) -> "pd.DataFrame":
        """`prediction`, `interval_low` and `interval_high`, which hold that share of outcomes."""
        import pandas as pd

        values = self.predict_values(matrix := self._encode(frame), all_cores())
        bounds = self.interval_columns(matrix, values, level, all_cores())
        return pd.DataFrame(self.answer_columns(values) | bounds, frame.index)

    def predict_reasons(self, frame: "pd.DataFrame", n_reasons: int = 3) -> "pd.DataFrame":
        """`prediction`, and the features that moved each row's answer most, as a batch has them."""
        import pyarrow as pa

        from treefold.learning.explain.reasons import reason_columns

        values = self.predict_values(matrix := self._encode(frame), all_cores())
        reasons = reason_columns(self, matrix, values, max(n_reasons, 0), all_cores())
        table = pa.table(self.answer_columns(values, with_probabilities=False) | reasons)
        return table.to_pandas().set_axis(frame.index)

    def effects(
        self, feature: str, frame: "pd.DataFrame", values: Sequence[object] | None = None
    ) -> Effect:
        """Partial dependence over the frame's rows. A model file holds no rows of its own."""
        from treefold.learning.explain.effects import partial_dependence

        return partial_dependence(self, feature, self._encode(frame), values, all_cores())

    def _encode(self, frame: "pd.DataFrame") -> np.ndarray:
        if not hasattr(frame, "columns"):
            raise InvalidInput(
                "unnamed_columns",
                f"Features are matched by name, so pass a DataFrame, not a {type(frame).__name__}.",
            )
        matrix, notices = self.encoder.encode_frame(frame)
        for notice in notices:
            warnings.warn(notice.message, PredictionWarning, stacklevel=3)
        return matrix

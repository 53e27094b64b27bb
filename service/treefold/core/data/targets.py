"""What a tree learns to predict.

A node's value has one *slot* per class of each target, or one per numeric target.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_SLOTS = 65_535


class Targets(NamedTuple):
    labels: np.ndarray  # uint16 (n_outputs, n_rows): each row's slot; empty for regression
    numbers: np.ndarray  # float64 (n_outputs, n_rows); empty for classification
    slot_start: np.ndarray  # int64 (n_outputs + 1,)

    @property
    def is_regression(self) -> bool:
        return len(self.labels) == 0

    @property
    def n_outputs(self) -> int:
        return len(self.slot_start) - 1

    @property
    def n_slots(self) -> int:
        return int(self.slot_start[-1])

    def take(self, rows: np.ndarray) -> "Targets":
        labels, numbers = self.labels.take(rows, axis=1), self.numbers.take(rows, axis=1)
        return Targets(labels, numbers, self.slot_start)

    def classes(self, output: int = 0) -> np.ndarray:
        return self.labels[output].astype(np.int64) - int(self.slot_start[output])


def class_targets(classes: np.ndarray, n_classes: Sequence[int]) -> Targets:
    """`classes` has one line per target, holding class numbers from 0."""
    slot_start = np.cumsum([0, *n_classes], dtype=np.int64)
    if slot_start[-1] > MAX_SLOTS:
        raise ValueError(f"{slot_start[-1]:,} classes are more than the {MAX_SLOTS:,} allowed.")
    labels = np.ascontiguousarray(classes + slot_start[:-1, None], np.uint16)
    return Targets(labels, np.empty((0, labels.shape[1])), slot_start)


def number_targets(numbers: np.ndarray) -> Targets:
    """`numbers` has one line per target."""
    numbers = np.array(numbers, np.float64, order="C")
    no_labels = np.empty((0, numbers.shape[1]), np.uint16)
    return Targets(no_labels, numbers, np.arange(len(numbers) + 1, dtype=np.int64))

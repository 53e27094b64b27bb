"""Say what class weights do to a model's probabilities."""

import numpy as np

from treefold.learning.model.model import Model
from treefold.learning.search.result import Scored
from treefold.schemas.common import Notice


def warn_of_class_weight(model: Model, scored: Scored) -> Notice:
    message = (
        "`class_weight` shifts the probabilities, so they are no longer the chances of each class."
    )
    if model.positive is not None:
        is_positive = scored.truth.targets.classes() == model.positive
        predicted, actual = (
            np.average(each, weights=scored.truth.weights)
            for each in (scored.predictions[:, model.positive], is_positive)
        )
        message += (
            f" The mean probability of {model.positive_class!r} is {predicted:.2g}, and its share of "
            f"the rows is {actual:.2g}. To weigh mistakes and keep the probabilities, give "
            "`costs` instead."
        )
    return Notice(code="class_weight_shifts_probabilities", message=message)

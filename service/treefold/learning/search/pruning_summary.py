"""A tree's size and error before and after pruning."""

from dataclasses import replace

from treefold.learning.algorithms.registry import Learner
from treefold.learning.model.model import Model
from treefold.learning.scores.metrics import score
from treefold.learning.scores.summary import measure
from treefold.learning.search.job_data import JobData
from treefold.schemas.results import Pruning, PruningStage


def describe_pruning(job_data: JobData, learner: Learner, model: Model) -> Pruning | None:
    if (unpruned := learner.unpruned()) is None:
        return None
    data = job_data.training.data
    grown = replace(model, ensemble=unpruned.fit(data, data.all_rows, job_data.plan.seed, 1))
    stages = {
        each: PruningStage(size=measure(each.ensemble.trees), error={}) for each in (grown, model)
    }
    for name, rows in zip(("train", "validation", "holdout"), job_data.split, strict=True):
        if not len(rows):
            continue
        matrix = model.encoder.encode_table(job_data.table, rows).matrix
        truth = job_data.truth.take(rows)._replace(threshold=model.threshold)
        for each, stage in stages.items():
            predictions = each.predict_values(matrix, job_data.n_threads)[None]
            [value] = score("mse" if model.is_regression else "accuracy", predictions, truth)
            stage.error[name] = float(value if model.is_regression else 1 - value)
    return Pruning(before=stages[grown], after=stages[model])

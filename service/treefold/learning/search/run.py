"""The one pipeline of searches and trainings: score the candidates, fit the winner, assess it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treefold.learning.checks.class_weight import warn_of_class_weight
from treefold.learning.checks.duplicates import find_duplicates
from treefold.learning.checks.review import review_score
from treefold.learning.model.model import Model
from treefold.learning.report.training_record import (
    TrainingRecord,
    hash_training_rows,
    sample_holdout,
    sample_training_rows,
)
from treefold.learning.scores.summary import measure
from treefold.learning.search.calibration import fit_error_models, measure_coverage, predict_unseen
from treefold.learning.search.job_data import JobData
from treefold.learning.search.result import assess
from treefold.learning.search.search import Search
from treefold.learning.search.tasks import (
    Finalist,
    Runner,
    Task,
    fit_finalist,
    run_on_threads,
    tree_blocks,
)
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Progress
from treefold.schemas.results import TrainingResult


class Outcome(NamedTuple):
    model: Model
    result: TrainingResult
    candidates: list[dict[str, Any]]  # In grid order, with the fields of `Candidate`.
    warnings: list[Notice]
    matrix: np.ndarray  # The rows that the model was fitted on.
    record: TrainingRecord


def run_plan(
    job_data: JobData,
    runner: Runner = run_on_threads,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Outcome:
    plan, progress = job_data.plan, Progress()

    def run(tasks: Sequence[Task]) -> Iterator[Any]:
        for result in runner(job_data, tasks):
            yield result
            # How many tasks follow a search depends on its winner, so the total may have to grow.
            progress.done += 1
            progress.total = max(progress.total, progress.done + 1)
            progress.best_score = search.board.best_so_far()
            report(progress)

    search = Search(job_data, run)
    is_refitted = job_data.is_refitted
    largest = int(np.argmax([each.n_trees for each in job_data.learners]))
    n_blocks = len(tree_blocks(job_data, Finalist(largest)))
    progress.total = search.n_steps + (1 + is_refitted) * n_blocks + 1
    report(progress)
    choice = search.choose()
    unseen = predict_unseen(job_data, choice.finalist, run) if plan.intervals else None
    learner, n_blocks = (
        choice.finalist.learner(job_data),
        len(tree_blocks(job_data, choice.finalist)),
    )
    progress.total = progress.done + (1 + is_refitted) * n_blocks + 1

    def fit(finalist: Finalist, on_all_rows: bool) -> Model:
        ensemble = fit_finalist(job_data, finalist, on_all_rows, run)
        encoder = (job_data.everything if on_all_rows else job_data.training).encoder
        name, threshold = learner.name, choice.threshold
        return Model(encoder, job_data.outputs, ensemble, name, plan.positive_class, threshold)

    model, matrix = fit(choice.finalist, on_all_rows=False), job_data.training.data.matrix
    result, scored, out_of_bag = assess(job_data, choice, model)
    unseen = unseen or out_of_bag
    error_models = fit_error_models(job_data, model, unseen) if plan.intervals and unseen else []
    part = result.held_out_part
    holdout = sample_holdout(job_data, scored[part], model) if part else None
    candidates = search.board.candidates(job_data.candidates) if plan.cv else []
    result.other_scores, warnings = review_score(
        job_data, choice.finalist, model, result, holdout, candidates
    )
    if learner.class_weight is not None:
        warnings.append(warn_of_class_weight(model, scored[part or "train"]))
    train, validation, _ = job_data.split
    if is_refitted:
        settled = dict(choice.finalist.settled)
        settled |= learner.refit_params(model.ensemble, len(train) / len(job_data.rows))
        del model
        finalist = choice.finalist._replace(settled=tuple(settled.items()))
        model, matrix = fit(finalist, on_all_rows=True), job_data.everything.data.matrix
        result.size, encoded, seen = (
            measure(model.ensemble.trees),
            [(job_data.rows, matrix)],
            job_data.rows,
        )
    else:
        others = [(each.rows, each.matrix) for name, each in scored.items() if name != "train"]
        encoded = [(train, matrix), *others]
        seen = np.concatenate([train, validation]) if result.pruned_on_validation else train
    model = replace(model, error_models=error_models)
    if error_models and part:
        result.intervals = measure_coverage(job_data, model, scored[part])
    record = TrainingRecord(
        hash_training_rows(job_data, encoded, seen), holdout, sample_training_rows(matrix)
    )
    warnings += find_duplicates(job_data, record.row_hashes.hashes)
    return Outcome(model, result, candidates, warnings, matrix, record)

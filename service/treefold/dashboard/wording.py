"""Plain words for the API's names, and for what a result says."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from treefold.dashboard.formats import counted, percent, score
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.scores.metrics import plain_name, score_sign
from treefold.operations.jobs.kinds.registry import KINDS
from treefold.schemas.jobs import Job
from treefold.schemas.results import OtherScore


class Term(NamedTuple):
    name: str
    meaning: str


ALGORITHM_TERMS = {name: Term(each.title, each.summary) for name, each in ALGORITHMS.items()}
METRICS = {
    "accuracy": Term("Accuracy", "The share of rows that it gets right"),
    "balanced_accuracy": Term("Balanced accuracy", "Accuracy averaged over the classes"),
    "roc_auc": Term("ROC AUC", "How well it ranks rows: 0.5 is chance, 1 is perfect"),
    "f1": Term("F1", "The harmonic mean of precision and recall"),
    "precision": Term("Precision", "The share of positive predictions that are right"),
    "recall": Term("Recall", "The share of positive rows that it finds"),
    "average_precision": Term("Average precision", "Precision averaged over all thresholds"),
    "log_loss": Term("Log loss", "The error of its probabilities; lower is better"),
    "brier": Term("Brier score", "The squared error of its probabilities; lower is better"),
    "f1_macro": Term("F1, macro", "Averaged over the classes"),
    "precision_macro": Term("Precision, macro", "Averaged over the classes"),
    "recall_macro": Term("Recall, macro", "Averaged over the classes"),
    "f1_weighted": Term("F1, weighted", "Averaged over the classes, by their size"),
    "precision_weighted": Term("Precision, weighted", "Averaged over the classes, by their size"),
    "recall_weighted": Term("Recall, weighted", "Averaged over the classes, by their size"),
    "r2": Term("R²", "The share of the variation that it explains"),
    "mse": Term("MSE", "Its mean squared error; lower is better"),
    "rmse": Term("RMSE", "Its root mean squared error; lower is better"),
    "mae": Term("MAE", "Its mean absolute error; lower is better"),
    "mape": Term("MAPE", "Its average relative error; lower is better"),
}
COLUMN_TYPES = {
    "number": "Number",
    "category": "Category",
    "boolean": "Yes or no",
    "datetime": "Date",
    "text": "Text",
}
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# These tell what was done. Any other warning casts doubt on a result, and stands out.
REMARKS = {
    "columns_left_out",
    "constant_columns",
    "rows_without_target",
    "time_ordered",
    "grouped_rows",
}

# What a score means, where a sentence can say it without statistics.
_SHARE_SAYINGS = {
    "accuracy": "is right {} of the time",
    "balanced_accuracy": "is right {} of the time, averaged over the classes",
    "recall_macro": "is right {} of the time, averaged over the classes",
    "recall": "finds {} of the positive rows",
    "precision": "is right for {} of the rows that it calls positive",
    "roc_auc": "ranks {} of the pairs from different classes in the right order",
    "mape": "is off by {} on average",
}
_ERROR_SAYINGS = {"mae": "is off by {} on average", "rmse": "is typically off by {}"}


def metric(name: str) -> Term:
    term = METRICS[plain_name(name)]
    return Term(f"Negative {term.name}", "Nearer to 0 is better") if name[:4] == "neg_" else term


def job_title(job: Job) -> str:
    plan = job.training_plan
    return KINDS[job.kind].title + (f" to predict {', '.join(plan.targets)}" if plan else "")


def job_algorithm(job: Job) -> str | None:
    """The winner's. Until there is one, that of all the candidates, if they share one."""
    if (plan := job.training_plan) is None:
        return None
    if job.result:
        return ALGORITHM_TERMS[job.result["algorithm"]].name
    if plan.algorithm == "auto" or any("algorithm" in grid for grid in plan.grids):
        return None
    return ALGORITHM_TERMS[plan.algorithm].name


def split(plan: Mapping[str, Any]) -> str:
    """How the held-out rows were chosen, which can move a score more than any parameter."""
    if not (holdout := plan["holdout"]):
        return "no holdout"
    if holdout.get("column"):
        return f"split by the column {holdout['column']}"
    if holdout.get("rows"):
        return "split by given rows"
    related = plan.get("related_rows") or {}
    columns = ", ".join([holdout["by"]] if holdout.get("by") else related.get("columns", ()))
    if holdout.get("kind") == "time":
        return f"split in time by {columns}" if columns else "split in file order"
    if holdout.get("kind") == "group":
        return f"split grouped by {columns or 'copies of a row'}"
    return "random split"


def score_in(scores: Mapping[str, Any] | None, scoring: str) -> float | None:
    """Results list each metric under its plain name, whichever name the request used."""
    value = scores.get(plain_name(scoring)) if scores else None
    return -value if value and scoring.startswith("neg_") else value


def held_out_score(result: Mapping[str, Any]) -> float | None:
    """Of a training's result, or an evaluation's."""
    if "metrics" in result:
        values = {name: estimate["value"] for name, estimate in result["metrics"].items()}
        return score_in(values, result["scoring"])
    return score_in(result.get("holdout"), result.get("scoring", ""))


def other_scores(result: Mapping[str, Any]) -> list[OtherScore]:
    return [OtherScore.model_validate(each) for each in result.get("other_scores", ())]


def beats_baseline(result: Mapping[str, Any]) -> bool:
    scoring = result["scoring"]
    held, baseline = held_out_score(result), score_in(result["baseline"], scoring)
    return held is None or baseline is None or (held - baseline) * score_sign(scoring) > 0


def verdict(result: Mapping[str, Any]) -> str:
    """The score that heads a result, in a sentence. Another metric here would contradict it."""
    held, baseline, scoring = result["holdout"], result["baseline"], result["scoring"]
    if not held:
        return "No test rows were held out, so there is no fair score for this model."
    rows = f"On {counted(result['n_rows']['test'], 'row')} that it never saw"
    if result.get("per_target"):
        rows += ", and averaged over its targets"
    guess = "the mean" if result["task"] == "regression" else "the same class"
    name, says, baseline_says = plain_name(scoring), "scores {}", "scores {}"
    figures = [score(score_in(each, scoring), scoring) for each in (held, baseline)]
    if name in _SHARE_SAYINGS and None not in (held.get(name), baseline.get(name)):
        says, baseline_says = _SHARE_SAYINGS[name], "gets {}"
        figures = [percent(each[name]) for each in (held, baseline)]
    elif name in ("r2", *_ERROR_SAYINGS):
        # R² has no unit, so the error in the target's own cannot be taken for it.
        name = "mae" if name == "r2" else name
        says, baseline_says = _ERROR_SAYINGS[name], "is off by {}"
        figures = [score(each[name], name) for each in (held, baseline)]
    return f"{rows}, it {says}. Always predicting {guess} {baseline_says}.".format(*figures)


def is_error(scoring: str) -> bool:
    """An error has no best value to draw it against, as a share has."""
    return score_sign(plain_name(scoring)) < 0

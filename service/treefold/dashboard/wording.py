"""Plain words for the API's names, and for what a result says."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from treefold.dashboard.formats import counted, number, percent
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
    "balanced_accuracy": Term("Balanced accuracy", "The share it gets right, each class alike"),
    "roc_auc": Term("ROC AUC", "How well it ranks rows: 0.5 is chance, 1 is perfect"),
    "f1": Term("F1", "Precision and recall in one"),
    "precision": Term("Precision", "Of the rows it calls positive, the share that are"),
    "recall": Term("Recall", "Of the positive rows, the share that it finds"),
    "average_precision": Term("Average precision", "Precision over all thresholds"),
    "log_loss": Term("Log loss", "The error of its probabilities; lower is better"),
    "brier": Term("Brier score", "The squared error of its probabilities; lower is better"),
    "f1_macro": Term("F1, macro", "Each class counts alike"),
    "precision_macro": Term("Precision, macro", "Each class counts alike"),
    "recall_macro": Term("Recall, macro", "Each class counts alike"),
    "f1_weighted": Term("F1, weighted", "Each class counts by its rows"),
    "precision_weighted": Term("Precision, weighted", "Each class counts by its rows"),
    "recall_weighted": Term("Recall, weighted", "Each class counts by its rows"),
    "r2": Term("R²", "The share of the variation that it explains"),
    "mse": Term("MSE", "Its mean squared error; lower is better"),
    "rmse": Term("RMSE", "Its typical error, large ones counting more; lower is better"),
    "mae": Term("MAE", "Its average error; lower is better"),
    "mape": Term("MAPE", "Its average error as a share of the actual value; lower is better"),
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


def metric(name: str) -> Term:
    term = METRICS[plain_name(name)]
    return Term(f"Negative {term.name}", "Nearer to 0 is better") if name[:4] == "neg_" else term


def job_title(job: Job) -> str:
    plan = job.training_plan
    return KINDS[job.kind].title + (f" for {', '.join(plan.targets)}" if plan else "")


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
    """A training's result in a sentence that needs no statistics."""
    held, baseline = result["holdout"], result["baseline"]
    if not held:
        return "No test rows were held out, so there is no fair score for this model."
    rows = f"On {counted(result['n_rows']['test'], 'row')} that it never saw"
    if result.get("per_target"):
        rows += ", and averaged over its targets"
    if result["task"] == "regression":
        return (
            f"{rows}, it is typically off by {number(held['mae'])}. "
            f"Always answering with the mean is off by {number(baseline['mae'])}."
        )
    return (
        f"{rows}, it is right {percent(held['accuracy'])} of the time. "
        f"Always giving the commonest answer is right {percent(baseline['accuracy'])} of the time."
    )


def is_error(scoring: str) -> bool:
    """An error has no best value to draw it against, as a share has."""
    return score_sign(plain_name(scoring)) < 0

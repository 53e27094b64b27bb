"""Leaderboards and reports, as a terminal shows them."""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import TYPE_CHECKING

from treefold.cli.output.terminal import WIDTH, figure, heading, print_table, say, setting, settings

if TYPE_CHECKING:
    from treefold.schemas.jobs import Job
    from treefold.schemas.models import ModelDetails
    from treefold.schemas.reports import Assessment, Report, TargetDetails
    from treefold.schemas.results import Candidate, OtherScore

CANDIDATES_SHOWN = 5
_SCORES_WIDTH = 36  # Of the four columns before the parameters.
_STOPPING = ("early_stopping", "n_iter_no_change", "validation_fraction")
_FEATURES_SHOWN = 10
_CLASSES_IN_A_MATRIX = 8
_CLASSES_SHOWN = 30
_BAR_WIDTH = 20
_THRESHOLDS_SHOWN = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def print_leaderboard(job: "Job", candidates: Sequence["Candidate"]) -> None:
    plan = job.training_plan
    if plan is None or not any(each.fold_scores for each in candidates):
        return
    scoring, n_scores = plan.ranking_metric, len(candidates[0].fold_scores)
    count = f"{len(candidates):,} of {plan.n_candidates:,} candidates"
    heading(f"Leaderboard: {count}, by {scoring} over {n_scores} folds")
    headers, cells = _parameter_columns(candidates)
    reasons = [each.why_unranked(plan.algorithm) for each in candidates]
    print_table(
        ["rank", "mean", "std", "train", *headers],
        [
            [None if reason else each.rank, reason or each.mean, each.std, each.train_mean, *own]
            for each, reason, own in zip(candidates, reasons, cells, strict=True)
        ],
        most_width=WIDTH,
    )
    if any(reasons) and plan.algorithm == "auto":
        say("Candidates that were far behind after two folds were dropped.")
    elif any(reasons):
        say(f"A candidate has no score if {scoring} is undefined on one of its folds.")


def _parameter_columns(candidates: Sequence["Candidate"]) -> tuple[list[str], list[list[str]]]:
    """A column for each parameter that varies or, if those would not fit, one for them all."""
    from treefold.schemas.results import varied_parameters

    first = ["algorithm"] if "algorithm" in candidates[0].params else []
    names = [name for name in varied_parameters(candidates) if name not in first]
    cells = [
        [setting(each.params[name]) if name in each.params else "" for name in first + names]
        for each in candidates
    ]
    columns = zip(first + names, *cells, strict=True)
    if _SCORES_WIDTH + sum(2 + max(map(len, column)) for column in columns) <= WIDTH:
        return first + names, cells
    return [*first, "parameters"], [
        [*own[: len(first)], settings({n: each.params[n] for n in names if n in each.params})]
        for each, own in zip(candidates, cells, strict=True)
    ]


def print_winner(model: "ModelDetails") -> None:
    result = model.training_result
    tried = result.best_params
    chosen = {name: result.params[name] for name in tried if name in result.params}
    # The folds stopped early, so that the final fit did not have to.
    has_settled_rounds = tried.get("early_stopping") and not chosen.get("early_stopping")
    if has_settled_rounds:
        chosen = {name: value for name, value in chosen.items() if name not in _STOPPING}
        chosen["n_estimators"] = result.params["n_estimators"]
    heading(f"Model {model.name}@{model.version}: {model.algorithm}")
    for line in wrap(settings(chosen), WIDTH, break_long_words=False, break_on_hyphens=False):
        say(line)
    if has_settled_rounds:
        is_slower = chosen.get("learning_rate") != tried.get("learning_rate")
        more = ", and the final fit takes more at a lower rate" if is_slower else ""
        say(f"Cross-validation found the number of rounds{more}.")


def print_report(report: "Report") -> None:
    if report.scored_on:
        rows = "held-out" if report.scored_on == "holdout" else "validation"
        positive = (
            "" if report.positive_class is None else f", positive class {report.positive_class}"
        )
        heading(f"Report: {report.n_rows:,} {rows} rows{positive}")
        print_assessment(report, report.scoring, report.train, report.other_scores)
    else:
        heading("Report: no rows were held out")
        score = figure(report.train.get(report.scoring))
        say(
            f"On its own training rows, where scores are too high, the model has {report.scoring} {score}"
        )
        _print_other_scores(report.other_scores)
    for label, scores in (("Cross-validated", report.cv), ("Nested", report.nested)):
        if scores and (label == "Nested" or not report.scored_on):
            say(f"{label} {scores.metric}: {figure(scores.mean)}, std {figure(scores.std)}")
    if report.threshold is not None:
        say(f"Decision threshold: {figure(report.threshold)}")
        _print_thresholds(report)
    if report.intervals:
        heading("Prediction intervals")
        print_table(
            ["target", "level", "coverage", "in the worst fifth", "mean width"],
            [
                [each.target, each.level, each.coverage, each.worst_fifth, each.mean_width]
                for each in report.intervals
            ],
        )
    _print_importances(report)


def print_assessment(
    assessment: "Assessment",
    scoring: str,
    train: Mapping[str, float | None],
    others: Sequence["OtherScore"] = (),
) -> None:
    """The metric that ranked the candidates comes first. Averages that add little are left out."""
    averages = ("_weighted", "_macro") if "f1" in assessment.metrics else "_weighted"
    rest = [name for name in assessment.metrics if not name.endswith(averages)]
    metrics = {n: assessment.metrics[n] for n in (scoring, *rest) if n in assessment.metrics}
    print_table(
        ["metric", "score", "95% interval", "baseline", "train"],
        [
            [
                name,
                each.value,
                "" if each.low is None else f"{figure(each.low)} to {figure(each.high)}",
                each.baseline,
                train.get(name),
            ]
            for name, each in metrics.items()
        ],
    )
    _print_other_scores(others)
    _print_classes(assessment)
    for target, details in (assessment.per_target or {}).items():
        heading(f"Target {target}")
        print_table(["metric", "score"], details.metrics.items())
        _print_classes(details)


def _print_thresholds(report: "Report") -> None:
    if points := report.thresholds:
        shown = [
            each for each in points if each.threshold in (*_THRESHOLDS_SHOWN, report.threshold)
        ]
        print_table(
            ["threshold", "cost", "precision", "recall"],
            [[each.threshold, each.cost, each.precision, each.recall] for each in shown],
        )


def _print_other_scores(others: Sequence["OtherScore"]) -> None:
    for other in others:
        say(f"{other.label}: {other.metric} {figure(other.value)}")


def _print_classes(details: "TargetDetails") -> None:
    """Each class's scores and, for a few classes, its line of the confusion matrix."""
    if not (details.per_class and details.confusion_matrix):
        return
    matrix = details.confusion_matrix
    labels = matrix.labels if len(matrix.labels) <= _CLASSES_IN_A_MATRIX else []
    counts = dict(zip(matrix.labels, matrix.counts, strict=True))
    say()
    print_table(
        ["actual", "rows", "precision", "recall", "f1", *(f"as {label}" for label in labels)],
        [
            [str(each.label), each.support, each.precision, each.recall, each.f1]
            + counts[each.label][: len(labels)]
            for each in details.per_class[:_CLASSES_SHOWN]
        ],
    )
    if (more := len(details.per_class) - _CLASSES_SHOWN) > 0:
        say(f"and {more:,} more classes, which --json lists")


def _print_importances(report: "Report") -> None:
    shown = [each for each in report.importances[:_FEATURES_SHOWN] if each.impurity >= 0.0001]
    noise = 1e-4 * max((abs(each.permutation or 0) for each in shown), default=0)
    if shown:
        heading(f"Importance: {len(shown)} of {len(report.importances):,} features")
        print_table(
            ["feature", "share", "", "loss if shuffled"],
            [
                [
                    each.feature,
                    each.impurity,
                    "#" * round(_BAR_WIDTH * each.impurity / shown[0].impurity),
                    each.permutation
                    and (each.permutation if abs(each.permutation) > noise else 0.0),
                ]
                for each in shown
            ],
        )

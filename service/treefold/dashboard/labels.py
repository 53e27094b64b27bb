"""What the forms call the fields that warnings name. On a form itself, messages.js reads its labels."""

import re

TRAINING_LABELS = {
    "exclude": "Columns to leave out",
    "features": "Use every unticked column",
    "task": "Task",
    "cv.kind": "How to split the rows",
    "cv.column": "Group or time column",
    "cv.folds": "Folds",
    "costs": "Cost of a miss",
}
READING_LABELS = {
    "header": "First row",
    "separator": "Separator",
    "encoding": "Encoding",
    "sheet": "Sheet",
    "decimal": "Decimal mark",
    "day_first": "01/02/2024 is in",
    "percent": "5% is",
    "header_rows": "Rows in the header",
    "skip_rows": "Lines to skip at the top",
    "skip_footer": "Rows to skip at the foot",
    "extra_missing": "More marks for a missing value",
    "types": "How it was read",
}
CHOICES = {
    "task": {"classification": "Predict a class", "regression": "Predict a number"},
    "cv.kind": {
        "stratified": "At random, by class",
        "kfold": "At random",
        "group": "By group",
        "stratified_group": "By group and class",
        "time": "By time",
        "column": "One fold for each value",
    },
    "types": {"datetime": "date"},
    "header": {"true": "Column names", "false": "Data"},
    "decimal": {".": "Point", ",": "Comma"},
    "day_first": {"true": "February", "false": "January"},
}
_LABELS = TRAINING_LABELS | READING_LABELS
# Quoted text is the user's, and stays. The form has one control for the folds' and holdout's kind.
_FIELD = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|"""
    r"(?:`(?P<ticked>\w+)(?:=(?P<value>[^`]*))?`|\b(?P<bare>cv\.\w+|task(?= to ')))"
    r"(?:(?P<joint> to | )'(?P<quoted>\w+)')?(?: (?:or|and) holdout\.kind(?: '\w+')?)?"
)


def in_form_words(message: str) -> str:
    return _FIELD.sub(_relabelled, message)


def _relabelled(found: re.Match[str]) -> str:
    field, value = found["ticked"] or found["bare"], found["value"] or found["quoted"]
    if field not in _LABELS:
        return found[0]
    label = _LABELS[field]
    if not value:
        return f"“{label}”"
    if field == "types":
        column, _, value = value.rpartition(":")
        label = f"Type of {column}"
    choice = CHOICES.get(field, {}).get(value, value)
    return f"“{label}” to “{choice}”" if found["joint"] == " to " else f"“{label}: {choice}”"

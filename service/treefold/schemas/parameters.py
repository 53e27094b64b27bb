"""The algorithms and their parameters. Names, meanings and defaults are scikit-learn's."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from treefold.errors import InvalidInput, suggest

Task = Literal["classification", "regression"]
Algorithm = Literal["cart", "id3", "c45", "random_forest", "extra_trees", "voting_forest"]

_LARGEST = 2**31 - 2
_Count = Annotated[int, Field(ge=1, le=_LARGEST)]
_Share = Annotated[float, Field(gt=0, le=1)]
_Amount = Annotated[float, Field(ge=0)]
_COUNT_OR_SHARE = "a whole number from 1, or a share above 0 and up to 1.0"


class Parameters(BaseModel):
    """Every parameter. A description completes the sentence "It must be ..."."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    criterion: Literal["gini", "entropy", "log_loss", "squared_error"] = Field(
        "gini", description="'gini' or 'entropy' for classes, and 'squared_error' for numbers"
    )
    max_depth: _Count | None = Field(None, description="a whole number from 1, or null")
    min_samples_split: _Count | _Share = Field(2, description=_COUNT_OR_SHARE)
    min_samples_leaf: _Count | _Share = Field(1, description=_COUNT_OR_SHARE)
    min_weight_fraction_leaf: float = Field(0.0, ge=0, le=0.5, description="a share from 0 to 0.5")
    max_leaf_nodes: Annotated[int, Field(ge=2, le=_LARGEST)] | None = Field(
        None, description="a whole number from 2, or null"
    )
    min_impurity_decrease: _Amount = Field(0.0, description="a number from 0")
    ccp_alpha: _Amount = Field(0.0, description="a number from 0")
    max_features: _Count | _Share | Literal["sqrt", "log2"] | None = Field(
        None, description=f"'sqrt', 'log2', null for all, {_COUNT_OR_SHARE}"
    )
    class_weight: Literal["balanced"] | dict[str, _Amount] | None = Field(
        None, description="'balanced', an object from label to a weight from 0, or null"
    )
    categorical_split: Literal["subset", "multiway"] = Field(
        "subset", description="'subset' or 'multiway'"
    )
    pruning: Literal["reduced_error", "error_based"] | None = Field(
        None, description="'reduced_error', null, or for c45 'error_based'"
    )
    validation_fraction: float = Field(0.25, gt=0, lt=1, description="a share between 0 and 1")
    confidence: float = Field(0.25, ge=1e-9, le=0.5, description="above 0 and up to 0.5")
    subtree_raising: bool = Field(True, description="true or false")
    n_estimators: _Count = Field(1, description="a whole number from 1")
    max_samples: _Count | _Share | None = Field(
        None, description=f"null for all, {_COUNT_OR_SHARE}"
    )
    bootstrap: bool = Field(False, description="true or false")
    voting: Literal["soft", "hard", "mean"] = Field(
        "soft", description="'soft' or 'hard' for classes, and 'mean' for numbers"
    )


_COMMON = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "max_leaf_nodes"),
    *("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha", "class_weight"),
)
_TREE = (*_COMMON, "pruning", "validation_fraction")
_FOREST = (
    "criterion",
    "max_features",
    *_COMMON,
    "n_estimators",
    "max_samples",
    "bootstrap",
    "voting",
)

ACCEPTED: dict[Algorithm, tuple[str, ...]] = {
    "cart": ("criterion", "max_features", *_TREE, "categorical_split"),
    "id3": _TREE,
    "c45": (*_TREE, "confidence", "subtree_raising"),
    "random_forest": _FOREST,
    "extra_trees": _FOREST,
    "voting_forest": _FOREST,
}
_QUINLANS: dict[str, Any] = {"criterion": "entropy", "categorical_split": "multiway"}
_DEFAULTS: dict[Algorithm, dict[str, Any]] = {
    "cart": {},
    "id3": _QUINLANS,
    "c45": _QUINLANS | {"min_samples_leaf": 2, "pruning": "error_based"},
    "random_forest": {"n_estimators": 100, "max_features": "sqrt", "bootstrap": True},
    "extra_trees": {"n_estimators": 100, "max_features": "sqrt"},
    "voting_forest": {"n_estimators": 100, "max_samples": 0.5, "voting": "hard"},
}
_FOR_NUMBERS = {"criterion": "squared_error", "voting": "mean", "max_features": None}


def is_forest(algorithm: Algorithm) -> bool:
    return "n_estimators" in ACCEPTED[algorithm]


def resolve_parameters(algorithm: Algorithm, task: Task, given: dict[str, Any]) -> Parameters:
    """Check what was given, and fill in the rest."""
    if task == "regression" and algorithm in ("id3", "c45"):
        raise InvalidInput(
            "invalid_algorithm", f"{algorithm} predicts classes. For numbers use cart."
        )
    for name in given:
        if name not in ACCEPTED[algorithm]:
            owners = [other for other, names in ACCEPTED.items() if name in names]
            hint = f"It belongs to {', '.join(owners)}." if owners else ""
            raise InvalidInput(
                "unknown_parameter",
                f"{algorithm} has no parameter {name!r}. "
                + (hint or suggest(name, ACCEPTED[algorithm])),
            )
    defaults = _DEFAULTS[algorithm] | (_FOR_NUMBERS if task == "regression" else {})
    try:
        parameters = Parameters.model_validate(defaults | given)
    except ValidationError as error:
        raise _out_of_range(str(error.errors()[0]["loc"][0]), given) from None
    if (parameters.criterion == "squared_error") != (task == "regression"):
        raise _out_of_range("criterion", given)
    if parameters.pruning == "error_based" and algorithm != "c45":
        raise _out_of_range("pruning", given)
    if task == "regression" and parameters.voting != "mean":
        raise _out_of_range("voting", given)
    if task == "regression" and parameters.class_weight is not None:
        raise InvalidInput("invalid_parameter", "class_weight applies to classification only.")
    return parameters


def describe_parameters(algorithm: Algorithm, parameters: Parameters) -> dict[str, Any]:
    return {name: getattr(parameters, name) for name in ACCEPTED[algorithm]}


def _out_of_range(name: str, given: dict[str, Any]) -> InvalidInput:
    allowed = Parameters.model_fields[name].description
    return InvalidInput("invalid_parameter", f"{name} must be {allowed}, not {given[name]!r:.80}.")

"""Write a portable file, and read one with every part checked against the others."""

import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import orjson
from pydantic import BaseModel, RootModel, ValidationError

from treefold.core.tree.nodes import NODE
from treefold.errors import InvalidInput
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.checks.drift import MOST_EDGES, BinnedColumn, StoredBins, answer_kinds
from treefold.learning.checks.seen_rows import TrainingRowHashes
from treefold.learning.model.file import model_from_plain, model_to_plain
from treefold.learning.model.intervals import ErrorModel
from treefold.learning.model.model import Model
from treefold.learning.portable.archive import Archive, check_limit, invalid, require, write_archive
from treefold.learning.portable.manifest import FORMAT, FORMAT_VERSION, Manifest, Origin
from treefold.learning.portable.tree_checks import check_ensemble
from treefold.learning.scores.metrics import metrics_for, plain_name
from treefold.schemas.common import explain_invalid
from treefold.schemas.explanations import Effect
from treefold.schemas.reports import Report
from treefold.schemas.training import SearchRequest, TrainingRequest
from treefold.settings import Settings

Shape = TypeVar("Shape", bound=BaseModel)

_MANIFEST, _REPORT, _TREES, _ROWS = "model.json", "report.json", "trees/", "training_rows/"
_ERRORS, _EFFECTS = "error_models/", "effects.json"
_TREE_ARRAYS: dict[str, Any] = {
    **dict.fromkeys(("roots", "value_start", "depths"), np.uint32),
    **dict.fromkeys(("weight", "impurity"), np.float32),
    **dict.fromkeys(("values", "decreases"), np.float64),
    "nodes": NODE,
    "slots": np.uint16,
    "slot_start": np.int64,
    "is_category": np.bool_,
}
_LATER_METRICS = {"brier", "mape"}  # Results that 0.1.0 stored lack these.
_OPTIONAL_TREE_ARRAY = re.compile(r"base|category_values_(?:0|[1-9][0-9]{0,4})")  # Of float64.


class Portable(NamedTuple):
    model: Model
    origin: Origin
    report: Report
    bins: StoredBins
    row_hashes: TrainingRowHashes
    effects: list[
        Effect
    ]  # For every feature or none, since the file holds no rows to make them from.


def write_portable(file: IO[bytes], portable: Portable) -> None:
    """Raises if the model has a part that this format lacks, rather than leave it behind."""
    plain, members = model_to_plain(portable.model), dict[str, bytes | np.ndarray]()

    def take_arrays(ensemble: dict[str, Any], folder: str) -> dict[str, Any]:
        scalars = {}
        for name, value in ensemble.items():
            if name in _TREE_ARRAYS or _OPTIONAL_TREE_ARRAY.fullmatch(name):
                members[folder + name] = np.asarray(value, _TREE_ARRAYS.get(name, np.float64))
            else:
                scalars[name] = value
        return scalars

    plain["forest"] = take_arrays(plain["forest"], _TREES)
    for place, each in enumerate(plain["error_models"]):
        folder = f"{_ERRORS}{place}/"
        members |= {folder + name: each[name] for name in ("columns", "errors")}
        plain["error_models"][place] = take_arrays(each["spread"], folder + _TREES)
    hashes = portable.row_hashes._asdict()
    members |= {_ROWS + name: array for name, array in hashes.items() if array is not None}
    manifest = Manifest.model_validate(
        {"model": plain, "origin": portable.origin, "bins": portable.bins}
    )
    texts = {_MANIFEST: manifest, _REPORT: portable.report}
    written = {name: orjson.dumps(each.model_dump(mode="json")) for name, each in texts.items()}
    written[_EFFECTS] = orjson.dumps([each.model_dump(mode="json") for each in portable.effects])
    write_archive(file, written | members)


def read_portable(archive: Archive, settings: Settings) -> Portable:
    given = archive.json(_MANIFEST)
    require(isinstance(given, dict) and given.get("format") == FORMAT, "it is no Treefold model")
    if type(version := given.get("format_version")) is int and version > FORMAT_VERSION:
        raise InvalidInput(
            "newer_model_format", "A later Treefold wrote this model file. Upgrade this one."
        )
    manifest = _validate(Manifest, given, _MANIFEST)
    model = _read_model(archive, manifest, settings)
    report = _validate(Report, archive.json(_REPORT), _REPORT)
    _check_origin(manifest.origin, model)
    _check_report(report, model)
    return Portable(
        model,
        manifest.origin,
        report,
        _read_bins(manifest, model),
        _read_hashes(archive),
        _read_effects(archive, model),
    )


def _validate(shape: type[Shape], given: object, where: str) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        reasons = explain_invalid(error.errors(include_url=False)).detail
        raise invalid(f"in {where}, {reasons[:500].rstrip('.')}") from None


def _read_model(archive: Archive, manifest: Manifest, settings: Settings) -> Model:
    plain = manifest.model.model_dump()
    features, targets = manifest.model.features, manifest.model.targets
    names = [each.name for each in (*features, *targets)]
    check_limit("columns", len(names), "max_columns", settings)
    require(len(set(names)) == len(names), "two columns have one name")
    are_classes = targets[0].categories is not None
    fits = [bool(each.categories) if are_classes else each.type == "number" for each in targets]
    require(fits, "the targets are neither all classes nor all numbers")
    n_slots = [len(each.categories or [None]) for each in targets]
    check_limit("classes", sum(n_slots) * are_classes, "max_classes", settings)

    arrays = _read_trees(archive, _TREES)
    is_boosted, n_trees = "base" in arrays, len(arrays["roots"])
    check_limit("trees", n_trees // (sum(n_slots) if is_boosted else 1), "max_trees", settings)
    n_error_models = len(plain["error_models"])
    require(
        n_error_models in (0, len(targets) * (not are_classes)), "its errors are of other targets"
    )
    for place, scalars in enumerate(plain["error_models"]):
        folder = f"{_ERRORS}{place}/"
        plain["error_models"][place] = {
            "columns": archive.array(folder + "columns", np.int64),
            "errors": archive.array(folder + "errors", np.float64),
            "spread": scalars | _read_trees(archive, folder + _TREES),
        }

    model = model_from_plain(plain | {"forest": plain["forest"] | arrays})
    n_categories = [
        -1 if (labels := each.feature.categories) is None else len(labels)
        for each in model.encoder.columns
    ]
    check_ensemble(model.ensemble, np.array(n_categories), n_slots, are_classes)
    for each in model.error_models:
        _check_error_model(each, np.array(n_categories))
    algorithm = ALGORITHMS[model.algorithm]
    fits_algorithm = algorithm.is_sequential == is_boosted and (
        n_trees == 1 or not algorithm.is_single_tree
    )
    require(fits_algorithm, f"the trees are not those of {model.algorithm}")
    if (positive := model.positive_class) is None:
        require(model.threshold is None, "it has a threshold and no positive class")
    else:
        typed = [(type(each), each) for each in targets[0].categories or ()]
        require(
            n_slots == [2] and (type(positive), positive) in typed,
            "the positive class is not one of two",
        )
    return model


def _read_trees(archive: Archive, folder: str) -> dict[str, np.ndarray]:
    arrays = {name: archive.array(folder + name, dtype) for name, dtype in _TREE_ARRAYS.items()}
    for member in archive.sizes:
        if member.startswith(folder) and (name := member.removeprefix(folder)) not in arrays:
            require(bool(_OPTIONAL_TREE_ARRAY.fullmatch(name)), f"{member!r:.80} is unknown")
            arrays[name] = archive.array(member, np.float64)
    shape = len(arrays["roots"]), 0 if "base" in arrays else len(arrays["is_category"])
    require(arrays["decreases"].size == shape[0] * shape[1], "`decreases` has the wrong length")
    return arrays | {"decreases": arrays["decreases"].reshape(shape)}


def _check_error_model(model: ErrorModel, n_categories: np.ndarray) -> None:
    columns, errors = model.columns, model.errors
    require((columns >= 0) & (columns < len(n_categories)), "its intervals read other columns")
    require(len(errors) > 0 and np.isfinite(errors).all(), "its errors are not numbers")
    require(np.diff(errors, prepend=0) >= 0, "its errors are out of order")
    require(model.spread.link == "exp", "its intervals could have a negative width")
    check_ensemble(model.spread, np.append(n_categories[columns], -1), [1], False)


def _check_origin(origin: Origin, model: Model) -> None:
    plan, result = origin.plan, origin.result
    task = "regression" if model.is_regression else "classification"
    stated = (plan.features, plan.targets, plan.task, result.task, result.algorithm)
    found = (
        model.encoder.names,
        [each.name for each in model.outputs],
        task,
        task,
        model.algorithm,
    )
    require(
        stated == found and plan.positive_class == model.positive_class,
        "its plan is of another model",
    )
    metrics = metrics_for(model.is_regression, model.positive is not None)
    require(
        plain_name(result.scoring) in metrics and plan.scoring == result.scoring,
        "its metric does not fit its task",
    )
    for scores in (result.train, result.baseline, result.holdout):
        require(
            scores is None or scores.keys() >= set(metrics) - _LATER_METRICS,
            "its result lacks a score",
        )
    require(result.n_rows.keys() >= {"train", "test"}, "its result lacks the numbers of rows")
    _validate(
        SearchRequest if origin.job_kind == "search" else TrainingRequest,
        origin.request,
        "its request",
    )


def _check_report(report: Report, model: Model) -> None:
    require(report.algorithm == model.algorithm, "its report is of another model")
    for lengths in _lengths_that_must_agree(report):
        require(len(set(lengths)) <= 1, "a table or curve of its report is ragged")


def _lengths_that_must_agree(report: Report) -> Iterator[list[int]]:
    for target in (report, *(report.per_target or {}).values()):
        for curve in (
            *(target.roc or ()),
            *(target.precision_recall or ()),
            *(target.calibration or ()),
        ):
            yield [len(each) for each in vars(curve).values() if isinstance(each, list)]
        if matrix := target.confusion_matrix:
            yield [len(matrix.labels), len(matrix.counts), *map(len, matrix.counts)]
        if residuals := target.residuals:
            yield [len(residuals.actual), len(residuals.predicted)]
            yield [len(residuals.histogram.edges), len(residuals.histogram.counts) + 1]


def _read_bins(manifest: Manifest, model: Model) -> StoredBins:
    bins: StoredBins = {
        "features": [BinnedColumn(*each) for each in manifest.bins.get("features", ())],
        "predictions": [BinnedColumn(*each) for each in manifest.bins.get("predictions", ())],
    }
    features = model.encoder.features
    kinds = [(each.name, each.categories is not None) for each in features]
    kinds += answer_kinds(model) if bins["predictions"] else []
    columns = [*bins["features"], *bins["predictions"]]
    are_ours = len(bins["features"]) == len(features) and [each[:2] for each in columns] == kinds
    require(are_ours, "its drift bins are of other columns")
    # Among predictions, only the targets' own columns are categories, and they come first.
    for (name, is_category, edges, counts), feature in zip(
        columns, [*features, *model.outputs * 2], strict=False
    ):
        fits = len(edges) <= MOST_EDGES and len(counts) == len(edges) + 2
        fits &= edges == sorted(set(edges))
        fits &= not is_category or set(edges) <= set(range(len(feature.categories or ())))
        require(fits, f"the drift bins of {name!r:.80} are not valid")
    return bins


def _read_effects(archive: Archive, model: Model) -> list[Effect]:
    effects = _validate(RootModel[list[Effect]], archive.json(_EFFECTS), _EFFECTS).root
    names = [each.feature for each in effects]
    require(names in ([], model.encoder.names), "its effects are of other features")
    for effect in effects:
        lengths = {len(effect.values), len(effect.predictions), *map(len, effect.lines().values())}
        is_even = len(lengths) == 1 and len({type(each) is str for each in effect.values}) <= 1
        require(is_even, f"the effect of {effect.feature!r:.80} is ragged")
    return effects


def _read_hashes(archive: Archive) -> TrainingRowHashes:
    hashes = archive.array(_ROWS + "hashes", np.uint64)
    is_seen, identities = archive.array(_ROWS + "is_seen", np.bool_), None
    if _ROWS + "identities" in archive.sizes:
        identities = archive.array(_ROWS + "identities", np.uint64)
    lengths = {len(each) for each in (hashes, is_seen, identities) if each is not None}
    require(len(lengths) == 1 and is_seen.any(), "the hashes of its training rows are not whole")
    return TrainingRowHashes(hashes, is_seen, identities)

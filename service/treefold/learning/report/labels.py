"""Another table's targets, in a model's terms."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treefold.core.data.targets import Targets, class_targets, number_targets
from treefold.errors import InvalidInput, listed
from treefold.schemas.common import Label, Notice
from treefold.tables.features.feature import UNSEEN, Feature
from treefold.tables.table import Table

_MOST_NEW_CLASSES = 100
# With a known class absent, this share of unknown labels points to other names for the same classes.
_RENAMED_SHARE = 0.2


class Labelled(NamedTuple):
    outputs: list[Feature]  # The model's targets, with classes new to it after its own.
    targets: Targets
    answers: np.ndarray  # A column per target, as rows are hashed.
    warnings: list[Notice]


def read_labels(table: Table, outputs: list[Feature], rows: np.ndarray) -> Labelled:
    """Rows of a new class are scored, and count as errors. Labels spelt otherwise are refused."""
    answers = np.array([each.encode_column(table.values(each.name))[rows] for each in outputs])
    if outputs[0].categories is None:
        return Labelled(outputs, number_targets(answers), answers.T, [])
    classes, widened, warnings = answers.copy(), [], []
    for codes, output in zip(classes, outputs, strict=True):
        known, is_new = output.categories or [], codes == UNSEEN
        cells = table.values(output.name).take(rows[is_new]).to_pylist()
        places = {label: len(known) + place for place, label in enumerate(dict.fromkeys(cells))}
        if places:
            _refuse_other_spellings(output, list(places), codes)
            codes[is_new] = [places[label] for label in cells]
            message = (
                f"{len(cells):,} rows are of classes of {output.name!r} that the model does not "
                f"know, and count as errors: {listed(places)}."
            )
            warnings.append(Notice(code="new_class", message=message))
        widened.append(replace(output, categories=[*known, *places]))
    targets = class_targets(classes, [len(each.categories or ()) for each in widened])
    return Labelled(widened, targets, answers.T, warnings)


def _refuse_other_spellings(output: Feature, new: list[Label], codes: np.ndarray) -> None:
    known, share = output.categories or [], (codes == UNSEEN).mean()
    is_respelt = not {*map(_bare, new)}.isdisjoint(map(_bare, known))
    lacks_a_class = len(np.unique(codes[codes != UNSEEN])) < len(known)
    is_renamed = share > (_RENAMED_SHARE if lacks_a_class else 0.5)
    if is_respelt or is_renamed or len(new) > _MOST_NEW_CLASSES:
        raise InvalidInput(
            "unknown_labels",
            f"In {share:.1%} of the rows, {output.name!r} holds labels that the model does not know: "
            f"the dataset has {listed(new)}, and the model has {listed(known)}. Spell them as the "
            "model does, and upload the file again.",
        )


def _bare(label: Label) -> str:
    return str(label).strip(" .,;:!'\"").casefold().replace("_", " ").replace("-", " ")


def widen(predictions: np.ndarray, slot_start: np.ndarray, targets: Targets) -> np.ndarray:
    """Give the classes that a model does not know a probability of zero."""
    n_new = np.diff(targets.slot_start) - np.diff(slot_start)
    return np.insert(predictions, np.repeat(slot_start[1:], n_new), 0, axis=1)

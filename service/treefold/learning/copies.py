"""Notice rows that a table holds several times, which flatter every score."""

import numpy as np

from treefold.learning.seen_rows import hash_rows, share_of_twins
from treefold.learning.workbench import Workbench
from treefold.schemas.common import Notice

_NOTABLE_SHARE = 0.1
_FEWEST_COPIES = 10


def find_copies(bench: Workbench, hashes: np.ndarray) -> list[Notice]:
    """`hashes` are those of the labelled rows. Few columns of few values give equal rows anyway."""
    parts = [part for part in (bench.plan.cv, bench.plan.holdout) if part]
    if all(part.kind in ("group", "stratified_group", "time") for part in parts):
        return []
    share = share_of_twins(hashes)
    if share < _NOTABLE_SHARE or share * len(hashes) < _FEWEST_COPIES:
        return []
    matrix = bench.training.problem.matrix
    shuffled = np.random.default_rng(bench.plan.seed).permuted(matrix, axis=0)
    if share_of_twins(hash_rows(shuffled, matrix[:, :0])) > share / 4:
        return []
    message = (
        f"{share:.0%} of the rows equal another in every feature and target, far more than chance "
        "explains. A model is then scored on copies of rows that it trained on, and scores come out "
        "too high. Remove the copies, or keep them together with cv.kind 'group'."
    )
    return [Notice(code="duplicate_rows", message=message)]

"""Notice rows that a table holds several times, where the request asks for a random split."""

import numpy as np

from treefold.learning.checks.seen_rows import hash_rows, share_of_duplicates
from treefold.learning.search.job_data import JobData
from treefold.learning.search.row_splits import GROUPED
from treefold.schemas.common import Notice

_NOTABLE_SHARE = 0.1
_FEWEST_COPIES = 10


def find_duplicates(job_data: JobData, hashes: np.ndarray) -> list[Notice]:
    """`hashes` are those of the labelled rows. Few columns of few values give equal rows anyway."""
    plan = job_data.plan
    if plan.split_choice != "stated" or plan.split_kinds <= {*GROUPED, "time"}:
        return []
    share = share_of_duplicates(hashes)
    if share < _NOTABLE_SHARE or share * len(hashes) < _FEWEST_COPIES:
        return []
    matrix = job_data.training.data.matrix
    shuffled = np.random.default_rng(plan.seed).permuted(matrix, axis=0)
    if share_of_duplicates(hash_rows(shuffled, matrix[:, :0])) > share / 4:
        return []
    message = (
        f"{share:.0%} of the rows equal another in every feature and target, far more than chance "
        "explains. A model is then scored on copies of rows that it trained on, and scores come out "
        "too high. Leave out cv.kind and holdout.kind to have the copies kept together."
    )
    return [Notice(code="duplicate_rows", message=message)]

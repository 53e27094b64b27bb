"""Whether a default search's score is the one that new rows get, and what finding that out costs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES, Case
from benchmarks.traps import TRAPS, Trap
from tests.support.service import Service

N_SEEDS = 3


def _submit(
    service: Service, job: dict[str, Any], route: str, table: pd.DataFrame
) -> dict[str, Any]:
    body = {"dataset_id": service.upload(table)["id"]}
    response = service.http.post(f"/v1/models/{job['model_id']}/{route}", json=body)
    return service.finish(response.raise_for_status().json())


def _spring(service: Service, trap: Trap, seed: int) -> tuple[str, list[float]]:
    """The split's kind; and the score reported, that of the new rows, and that of a random split."""
    first = trap.uploaded if trap.first is None else trap.first
    job = service.search(service.upload(first), target=trap.target, scoring=trap.scoring, seed=seed)
    if trap.first is not None:
        job = _submit(service, job, "retrain", trap.uploaded)
    reported = job["result"]["holdout"][trap.scoring]
    new = _submit(service, job, "evaluations", trap.new)["result"]["metrics"][trap.scoring]["value"]
    others = {each["condition"]: each["value"] for each in job["result"]["other_scores"]}
    return job["plan"]["holdout"]["kind"], [reported, new, others.get("random_split", reported)]


def traps(service: Service, data: Path, names: list[str]) -> Iterator[Line]:
    for name in names:
        built = [TRAPS[name](data, seed) for seed in range(N_SEEDS)]
        kinds, scores = zip(*map(partial(_spring, service), built, range(N_SEEDS)), strict=True)
        reported, new, random = np.mean(scores, axis=0)
        notes = (
            f"{reported - new:+.3f}, split by {' or '.join(sorted(set(kinds)))}; "
            f"a random split claims {random:.3f}"
        )
        yield Line(name, reported, "new rows", new, built[0].scoring, True, notes)


def ordinary_tables(service: Service, data: Path) -> Iterator[Line]:
    """The split does not depend on the algorithm, so one shallow tree is enough."""
    cases = {
        name: CASES[name](data) for name in ("banknote", "adult", "letter", "California housing")
    }
    for each in pd.read_csv(data / "accuracy/losses.csv").itertuples():
        frame = pd.read_csv(data / f"accuracy/{each.table}.csv.gz").drop(columns="split")
        cases[each.table] = Case(frame, each.target, each.task == "regression")
    not_random = []
    for name, case in cases.items():
        dataset, task = service.upload(case.frame), "regression" if case.is_regression else None
        request = {
            "target": case.target,
            "task": task,
            "algorithm": "cart",
            "params": {"max_depth": 2},
        }
        for seed in range(N_SEEDS):
            if service.train(dataset, seed=seed, **request)["plan"]["holdout"]["kind"] != "random":
                not_random.append(name)
    n_jobs = len(cases) * N_SEEDS
    work = f"{len(cases)} ordinary tables, {N_SEEDS} seeds each"
    yield Line(
        work,
        n_jobs - len(not_random),
        "jobs",
        n_jobs,
        "split at random",
        True,
        ", ".join(not_random),
    )


def _orders(n_rows: int) -> Case:
    """Ordinary, but with a date, a code and repeating amounts to look into."""
    random = np.random.default_rng(0)
    cells = random.normal(size=(n_rows, 12)).round(3)
    signal = cells[:, 0] * cells[:, 1] + cells[:, 2] + np.sin(2 * cells[:, 3])
    frame = pd.DataFrame(cells).add_prefix("x")
    frame["placed"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        random.integers(700, size=n_rows), "D"
    )
    frame["branch"] = np.char.add("B", random.integers(100, 300, n_rows).astype(str))
    return Case(frame.assign(late=signal + random.normal(size=n_rows) > 0), "late")


def cost(service: Service, name: str, case: Case) -> Line:
    """A stated random split gives the same folds and model, with no probe."""
    search = partial(service.search, service.upload(case.frame), target=case.target)
    stated = partial(search, holdout={"fraction": 0.2, "kind": "random"})
    seconds = median_seconds({"open": search, "stated": stated}, budget=8)
    extra = seconds["open"] / seconds["stated"] - 1
    return Line(
        f"Search, {name}", seconds["open"], "split stated", seconds["stated"], notes=f"{extra:+.0%}"
    )


def run(data: Path) -> Iterator[Line]:
    adult = CASES["adult"](data)
    with running_service() as service:
        yield from traps(service, data, list(TRAPS))
        yield from ordinary_tables(service, data)
        yield cost(service, "10,000 rows of adult", adult._replace(frame=adult.frame[:10_000]))
        for n_rows in (10_000, 1_000_000):
            yield cost(service, f"{n_rows:,} made-up orders", _orders(n_rows))

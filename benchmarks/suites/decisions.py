"""What costs and prediction intervals achieve on held-out rows, after a default search."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Line, running_service
from benchmarks.tables import CASES
from tests.support.service import Service
from treefold import Client

MISS_COST = 5


def with_split(frame: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    is_test = np.random.default_rng(seed).random(len(frame)) < 0.2
    return frame.assign(split=np.where(is_test, "test", "train"))


def cost_line(service: Service, name: str, frame: pd.DataFrame, target: str) -> Line:
    costs = {"false_negative": MISS_COST, "false_positive": 1}
    job = service.search(
        service.upload(frame), target=target, costs=costs, holdout={"column": "split"}
    )
    test, positive = frame[frame["split"] == "test"], job["result"]["positive_class"]
    with Client(service.url, api_key="") as client:
        answers = client.predict(job["model_id"], test)
    shares, is_positive = (
        answers[f"probability_{positive}"].to_numpy(),
        test[target].to_numpy() == positive,
    )

    def cost(is_flagged: np.ndarray) -> float:
        return float(
            MISS_COST * (is_positive & ~is_flagged).sum() + (~is_positive & is_flagged).sum()
        )

    ours = cost(answers["prediction"].to_numpy() == positive)
    best = min(cost(shares >= each) for each in np.unique(shares))
    notes = f"{ours / best - 1:.1%} more, at {job['result']['threshold']:.3f}"
    notes += f"; {cost(shares >= 0.5):,.0f} at 0.5"
    return Line(f"Cost, {name}", ours, "The best threshold in hindsight", best, "", notes=notes)


def coverage_line(service: Service, name: str, frame: pd.DataFrame, **request: object) -> Line:
    request = {"task": "regression", "holdout": {"column": "split"}} | request
    result = service.search(service.upload(frame), **request)["result"]
    [found] = [each for each in result["intervals"] if each["level"] == 0.9]
    fifths = ", ".join(f"{100 * each:.1f}" for each in found["by_fifth"])
    return Line(
        f"90% intervals, {name}", 100 * found["coverage"], unit="%", notes=f"By fifth: {fifths}"
    )


def run(data: Path) -> Iterator[Line]:
    with running_service() as service:
        yield cost_line(service, "telco", with_split(CASES["telco"](data).frame), "Churn")
        bank = pd.read_csv(data / "real/bank-full.csv", sep=";")
        yield cost_line(service, "bank", with_split(bank), "y")
        for name, target, task in pd.read_csv(data / "accuracy/losses.csv").to_numpy()[:, :3]:
            if task == "regression":
                frame = pd.read_csv(data / f"accuracy/{name}.csv.gz")
                yield coverage_line(service, name, frame, target=target)
        housing = CASES["California housing"](data)
        yield coverage_line(service, "housing", with_split(housing.frame), target=housing.target)
        bikes = pd.read_csv(data / "real/bike_sharing_hour.csv").drop(
            columns=["casual", "registered"]
        )
        later = {"fraction": 0.2, "kind": "time", "by": "dteday"}
        yield coverage_line(
            service, "the bike table's later dates", bikes, target="cnt", holdout=later
        )

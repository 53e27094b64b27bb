"""Tables on which a random split flatters, each with truly new rows kept aside."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.tables import CASES


class Trap(NamedTuple):
    uploaded: pd.DataFrame
    new: pd.DataFrame
    target: str
    scoring: str
    first: pd.DataFrame | None = None  # If given, `uploaded` retrains a model of this table.


def _at_random(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame, n_kept = frame.sample(frac=1, random_state=seed), len(frame) * 7 // 10
    return frame[:n_kept], frame[n_kept:]


def _in_time(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    n_kept = len(frame) * 8 // 10
    return frame[:n_kept], frame[n_kept:]


def _thrice(frame: pd.DataFrame, columns: list[str], noise: float, seed: int) -> pd.DataFrame:
    """`noise` is in standard deviations of each column."""
    copies, random = pd.concat([frame] * 3, ignore_index=True), np.random.default_rng(seed)
    for name in columns:
        copies[name] += random.normal(0, noise * frame[name].std(), len(copies))
    return copies.sample(frac=1, random_state=seed)


def _telco(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "real/telco_customer_churn.csv", na_values=" ")


def _bike(data: Path) -> pd.DataFrame:
    frame = pd.read_csv(data / "real/bike_sharing_hour.csv")
    return frame.drop(columns=["instant", "casual", "registered"])


def telco_snapshots(data: Path, seed: int) -> Trap:
    kept, new = _at_random(_telco(data), seed)
    uploaded = _thrice(kept, ["tenure", "MonthlyCharges", "TotalCharges"], 0.02, seed)
    return Trap(uploaded, new, "Churn", "accuracy")


def telco_snapshots_unnamed(data: Path, seed: int) -> Trap:
    trap = telco_snapshots(data, seed)
    return trap._replace(uploaded=trap.uploaded.drop(columns="customerID"))


def housing_snapshots(data: Path, seed: int) -> Trap:
    frame, target, _ = CASES["California housing"](data)
    kept, new = _at_random(frame.sample(10_000, random_state=seed), seed)
    numbers = list(kept.select_dtypes("number").drop(columns=target))
    return Trap(_thrice(kept, numbers, 0.02, seed), new, target, "r2")


def every_row_twice(data: Path, seed: int) -> Trap:
    kept, new = _at_random(_telco(data).drop(columns="customerID"), seed)
    return Trap(pd.concat([kept, kept]), new, "Churn", "accuracy")


def oversampled(data: Path, seed: int) -> Trap:
    frame = pd.read_csv(data / "accuracy/lending_club.csv.gz").drop(columns="split")
    kept, new = _at_random(frame, seed)
    rare = kept[kept["Class"] == "bad"]
    extra = rare.sample(len(kept) - 2 * len(rare), replace=True, random_state=seed)
    return Trap(pd.concat([kept, extra]), new, "Class", "roc_auc")


def dated_in_parts(data: Path, seed: int) -> Trap:
    frame = _bike(data)
    dates = pd.to_datetime(frame["dteday"]).dt
    frame = frame[["hr", "temp", "windspeed"]].assign(
        year=dates.year,
        month=dates.month,
        day=dates.day,
        sky=np.where(frame["weathersit"] > 1, "cloudy", "clear"),
    )
    kept, new = _in_time(frame)
    return Trap(kept.sample(frac=1, random_state=seed), new, "sky", "balanced_accuracy")


def bike_retrained(data: Path, seed: int) -> Trap:
    kept, new = _in_time(_bike(data))
    moved = kept.index[seed * 100]
    return Trap(pd.concat([kept.drop(moved), kept.loc[[moved]]]), new, "cnt", "r2", kept[:4_000])


def bike_shuffled(data: Path, seed: int) -> Trap:
    kept, new = _in_time(_bike(data))
    return Trap(kept.sample(frac=1, random_state=seed), new, "cnt", "r2")


TRAPS: dict[str, Callable[[Path, int], Trap]] = {
    "Telco, each customer three times": telco_snapshots,
    "The same with no `customerID`": telco_snapshots_unnamed,
    "Housing, each district three times": housing_snapshots,
    "Telco, every row twice": every_row_twice,
    "Loans, the rare class oversampled": oversampled,
    "Weather by `year`, `month` and `day`, shuffled": dated_in_parts,
    "Bike, one row moved to the end, retrained": bike_retrained,
    "Bike, shuffled": bike_shuffled,
}

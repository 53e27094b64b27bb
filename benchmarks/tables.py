"""The tables that suites time, as DataFrames."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

_LEVELS = {"plan": 3, "channel": 8, "region": 25, "product": 120, "shop": 2_000}


class Case(NamedTuple):
    frame: pd.DataFrame
    target: str
    is_regression: bool = False

    @property
    def features(self) -> pd.DataFrame:
        return self.frame.drop(columns=self.target)

    @property
    def answers(self) -> np.ndarray:
        column = self.frame[self.target]
        return column.to_numpy(float) if self.is_regression else pd.factorize(column, sort=True)[0]

    def ordinal(self) -> np.ndarray:
        """Categories as their alphabetical place, which is how scikit-learn's users pass them."""
        features = self.features
        for name in features.select_dtypes(exclude="number"):
            codes = pd.factorize(features[name], sort=True)[0]
            features[name] = np.where(codes < 0, np.nan, codes)
        return np.ascontiguousarray(features.to_numpy(np.float64))


def headerless(path: Path, target: int = -1) -> Case:
    frame = pd.read_csv(path, header=None, na_values="?", skipinitialspace=True, low_memory=False)
    frame.columns = [f"column_{number + 1}" for number in range(frame.shape[1])]
    return Case(frame.copy(), frame.columns[target])


def _flights(data: Path) -> Case:
    frame = pd.read_csv(data / "real/nycflights13_flights.csv.gz")
    return Case(frame.dropna(subset="arr_delay").reset_index(drop=True), "arr_delay", True)


def _public(name: str) -> Callable[[Path], Case]:
    def read(data: Path) -> Case:
        target, task = pd.read_csv(data / "accuracy/losses.csv", index_col=0).loc[name].iloc[:2]
        frame = pd.read_csv(data / f"accuracy/{name}.csv.gz").drop(columns="split")
        return Case(frame, target, task == "regression")

    return read


def _continuous(n_rows: int, n_columns: int) -> Case:
    random = np.random.default_rng(0)
    cells = random.normal(size=(n_rows, n_columns))
    signal = (
        cells[:, 0] * cells[:, 1]
        + cells[:, 2]
        + np.sin(2 * cells[:, 3])
        + cells[:, 4:10].mean(axis=1)
    )
    frame = pd.DataFrame(cells).add_prefix("x")
    return Case(
        frame.assign(label=(signal + random.normal(size=len(cells)) > 0).astype(int)), "label"
    )


def orders(n_rows: int, seed: int) -> pd.DataFrame:
    """Ten measurements, two with missing values; four counts; five categories; and the target."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0)
    x = random.standard_normal((10, n_rows), np.float32).astype(np.float64).round(3)
    counts = random.poisson([[2], [10], [50], [400]], (4, n_rows))
    signal = x[0] * x[1] + x[2] + np.sin(2 * x[3]) + x[4:].mean(axis=0) + (counts[0] > 3) * x[4]
    x[8:][random.random((2, n_rows)) < 0.1] = np.nan
    columns = {f"measure_{n}": line for n, line in enumerate(x)}
    columns |= {f"count_{n}": line for n, line in enumerate(counts)}
    for name, n_levels in _LEVELS.items():
        codes = random.integers(n_levels, size=n_rows)
        signal += 0.3 * effects.normal(size=n_levels)[codes]
        columns[name] = pd.Categorical.from_codes(codes, [f"{name} {n}" for n in range(n_levels)])
    is_returned = signal + random.logistic(size=n_rows) > 1
    returned = pd.Categorical.from_codes(is_returned.astype(np.int8), ["kept", "returned"])
    return pd.DataFrame(columns | {"outcome": returned})


CASES: dict[str, Callable[[Path], Case]] = {
    "banknote": lambda data: headerless(data / "seeds/data_banknote_authentication.csv"),
    "adult": lambda data: headerless(data / "real/adult.data"),
    "letter": lambda data: Case(pd.read_csv(data / "real/letter.csv"), "letter"),
    "advertisements": lambda data: headerless(data / "seeds/ad.data.gz"),
    "California housing": lambda data: Case(
        pd.read_csv(data / "real/california_housing.csv"), "median_house_value", True
    ),
    "flights": _flights,
    "50,000 x 28 continuous": lambda data: _continuous(50_000, 28),
    "10,000 x 56 continuous": lambda data: _continuous(10_000, 56),
    "5,000 x 85 continuous": lambda data: _continuous(5_000, 85),
    "1,000,000 x 28": lambda data: _continuous(1_000_000, 28),
    **{name: _public(name) for name in ("chile", "saratoga", "lending_club", "hotel_rates")},
    "telco": lambda data: Case(
        pd.read_csv(data / "real/telco_customer_churn.csv", na_values=" ").drop(
            columns="customerID"
        ),
        "Churn",
    ),
}

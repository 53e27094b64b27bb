"""A table in which every name and label is markup."""

import numpy as np
import pandas as pd

MARKUP = '<mark onclick="x()">\'&amp;</mark>'
SIZE, COLOUR, NOISE, KIND, PRICE = (
    f"{name}{MARKUP}" for name in ("size", "colour", "noise", "kind", "price")
)
LARGE, SMALL = f"large{MARKUP}", f"small{MARKUP}"


def marked_up(n_rows=200):
    """Rows are large where their size is over 50."""
    random = np.random.default_rng(0)
    size = random.uniform(0, 100, n_rows).round(1)
    return pd.DataFrame(
        {
            SIZE: size,
            COLOUR: random.choice([f"red{MARKUP}", f"blue{MARKUP}"], n_rows),
            NOISE: np.where(
                random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows).round(2)
            ),
            "member": random.choice(["Yes", "No"], n_rows),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 90, n_rows), "D"),
            "code": random.choice([f"c{number}" for number in range(40)], n_rows),
            PRICE: (3 * size + random.normal(0, 90, n_rows)).round(2),
            KIND: np.where(size > 50, LARGE, SMALL),
        }
    )

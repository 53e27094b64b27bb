"""Tables whose names and labels are hard to show: all markup, or very long."""

import numpy as np
import pandas as pd

MARKUP = '<mark onclick="x()">\'&amp;</mark>'
SIZE, COLOUR, NOISE, KIND, PRICE = (
    f"{name}{MARKUP}" for name in ("size", "colour", "noise", "kind", "price")
)
LARGE, SMALL = f"large{MARKUP}", f"small{MARKUP}"

_ASKED = "Thinking about your most recent visit to one of our stores, how satisfied were you with"
STAFF, PRICES = f"{_ASKED} the staff?", f"{_ASKED} the prices?"
RECOMMENDS = "Would you recommend our stores to a friend, a relative or a colleague at work?"
ANSWERS = [f"Very satisfied with the overall experience {when}" for when in ("today", "once")]
YES, NO = (f"Having thought about it for a while, I would {end}" for end in ("do so", "not"))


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


def survey(n_rows=300, seed=0):
    """Names that differ only at their ends. `STAFF` and `income` decide, and `PRICES` is noise."""
    random = np.random.default_rng(seed)
    staff, prices = random.choice(ANSWERS, (2, n_rows))
    income = random.normal(50, 15, n_rows).round(1)
    liking = 2 * (staff == ANSWERS[0]) + income / 30 + random.normal(0, 0.6, n_rows)
    return pd.DataFrame(
        {
            STAFF: staff,
            PRICES: prices,
            "income": np.where(random.random(n_rows) < 0.1, np.nan, income),
            "store": random.choice([f"s{number}" for number in range(20)], n_rows),
            RECOMMENDS: np.where(liking > 3.3, YES, NO),
        }
    )

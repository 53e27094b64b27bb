"""A wide table's columns are typed together, and must come out as they would one by one."""

import random

import pytest

from tests.tables.read.forms import as_csv, read
from treefold.tables.read import read as reading
from treefold.tables.types import wide_tables

PLAIN = [
    lambda draw: str(draw.randrange(-5, 40)),
    lambda draw: f"{draw.randrange(9)}.0",
    lambda draw: f"{draw.uniform(-9, 9):.2f}",
    lambda draw: f"{draw.uniform(1, 900):.3f}",
    lambda draw: str(round(draw.random(), 4)),
    lambda draw: f"2024-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
    lambda draw: draw.choice(["Yes", "No"]),
    lambda draw: draw.choice(["true", "false"]),
    lambda draw: draw.choice(["DE", "FR"]),
    lambda draw: draw.choice(["red", "dark grey", "None", "no", "Zürich"]),
    lambda draw: f"k{draw.randrange(10**6)}",
    lambda draw: f"it was fine on day {draw.randrange(70)}",
]
STRAYS = ["", "", "NA", "?", "-", "007", "1.10", "1.1", "3", "<5", "RED", "red.", " red", "YES"]
STRAYS += ["2024-02-30", "inf", "1e3", "9:30", "Zu\u0308rich", "#NOT_CALCULATED!"]


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("strays", [STRAYS, [*STRAYS, "2,5"]])
def test_columns_typed_together_are_as_those_typed_alone(monkeypatch, strays, is_long):
    if is_long:
        monkeypatch.setattr(wide_tables, "_MOST_ROWS", 10)
        monkeypatch.setattr(wide_tables, "_MOST_TEXTS", 23)
        monkeypatch.setattr(reading, "_FEWEST_ROWS_FOR_THREADS", 10)
    draw, columns = random.Random(len(strays)), {}
    for number in range(600):
        make = draw.choice(PLAIN)
        cells = [make(draw) for _ in range(24)]
        for row in draw.sample(range(2, 22), draw.choice([0, 1, 1, 2])):
            cells[row] = draw.choice(strays)
        columns[f"c{number}"] = cells
    content, at_once, n_plain = as_csv(columns), reading.type_plain_columns, []

    def only_count(*arguments):
        n_plain.append(len(at_once(*arguments)))
        return {}

    together = read(content)
    monkeypatch.setattr(reading, "type_plain_columns", only_count)
    monkeypatch.setattr(reading, "_FEWEST_ROWS_FOR_THREADS", 100)
    alone = read(content)
    assert 150 < n_plain[0] < 450
    assert together.table.columns == alone.table.columns
    assert together.table.data == alone.table.data
    assert together.spellings.to_pydict() == alone.spellings.to_pydict()
    assert (together.parsing, together.warnings) == (alone.parsing, alone.warnings)

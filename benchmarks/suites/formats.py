"""An upload in each file format, at two sizes, against pandas reading the same file.

An upload also types and profiles the columns, and stores the table and the original.
"""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import orders

SIZES = (5_000, 50_000)

# How pandas writes each format, and how it reads it.
FORMATS: dict[str, tuple[Callable, Callable]] = {
    "CSV": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "gzipped CSV": (
        partial(pd.DataFrame.to_csv, index=False, compression="gzip"),
        partial(pd.read_csv, compression="gzip"),
    ),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "JSON": (partial(pd.DataFrame.to_json, orient="records"), pd.read_json),
    "JSON lines": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "xlsx": (
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
}


def run(data: Path) -> Iterator[Line]:
    with running_service(workers=0, log_level="error") as service:
        for name, (write, read) in FORMATS.items():
            for n_rows in SIZES:
                write(orders(n_rows, seed=1), file := io.BytesIO())
                content = file.getvalue()
                works = {
                    "ours": partial(service.upload, content),
                    "theirs": lambda read=read, content=content: read(io.BytesIO(content)),
                }
                ours, theirs = median_seconds(works, repeats=3, budget=1).values()
                yield Line(f"{name}, {n_rows:,} rows", ours, "pandas", theirs)

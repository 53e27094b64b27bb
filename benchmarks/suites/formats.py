"""An upload in each file format, at two sizes, against pandas or SciPy reading the same file.

An upload also types and profiles the columns, and stores the table and the original. It is timed
over HTTP, and the notes give the client and the command.
"""

import csv
import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from scipy.io.arff import loadarff

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.suites.interfaces import command
from benchmarks.tables import orders
from tests.tables.read.forms import as_ods
from treefold import Client


class Format(NamedTuple):
    write: Callable[[pd.DataFrame, Path], object]
    read: Callable[[Path], object]
    usual_rows: int = 5_000
    peer: str = "pandas"


def _csv(compression: str | None) -> Format:
    write = partial(pd.DataFrame.to_csv, index=False, compression=compression)
    return Format(write, partial(pd.read_csv, compression=compression))


def _json(lines: bool) -> Format:
    write = partial(pd.DataFrame.to_json, orient="records", lines=lines)
    return Format(write, partial(pd.read_json, lines=lines))


def _write_arff(frame: pd.DataFrame, file: Path) -> None:
    lines = ["@relation orders"]
    for name, column in frame.items():
        is_nominal = column.dtype == "category"
        labels = ",".join(f'"{each}"' for each in column.cat.categories) if is_nominal else ""
        lines.append(f"@attribute {name} {f'{{{labels}}}' if is_nominal else 'numeric'}")
    rows = frame.to_csv(header=False, index=False, na_rep="?", quoting=csv.QUOTE_NONNUMERIC)
    file.write_text("\n".join([*lines, "@data", rows.replace('"?"', "?")]))


def _write_ods(frame: pd.DataFrame, file: Path) -> None:
    def cell(value: object) -> str:
        if pd.isna(value):
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = [frame.columns, *frame.itertuples(index=False)]
    file.write_bytes(as_ods(*(">" + "".join(map(cell, row)) for row in rows)))


def _write_xlsx(frame: pd.DataFrame, file: Path) -> None:
    frame.to_excel(content := io.BytesIO(), index=False)
    file.write_bytes(content.getvalue())


_read_workbook = partial(pd.read_excel, engine="calamine")
FORMATS = {
    "CSV": _csv(None),
    "gzipped CSV": _csv("gzip"),
    "zipped CSV": _csv("zip"),
    "Parquet": Format(pd.DataFrame.to_parquet, pd.read_parquet),
    "JSON": _json(lines=False),
    "JSON lines": _json(lines=True),
    "ARFF": Format(_write_arff, loadarff, 2_000, "SciPy"),
    "xlsx": Format(_write_xlsx, _read_workbook, 1_000),
    "ods": Format(_write_ods, _read_workbook, 1_000),
}


def run(data: Path) -> Iterator[Line]:
    with (
        TemporaryDirectory() as folder,
        running_service(workers=0, log_level="error") as service,
        Client(service.url) as client,
    ):
        file = Path(folder, "orders")
        for name, (write, read, usual_rows, peer) in FORMATS.items():
            for n_rows in (usual_rows, 10 * usual_rows):
                write(orders(n_rows, seed=1), file)
                works = {
                    "HTTP": partial(service.upload, file),
                    "peer": partial(read, file),
                    "client": partial(client.upload, file),
                    "command": command("datasets", "upload", file, "--url", service.url),
                }
                ours, theirs, by_client, by_command = median_seconds(works, 3, 0.2).values()
                notes = f"{by_client:.3g} s by the client, {by_command:.3g} s by the command"
                yield Line(f"{name}, {n_rows:,} rows", ours, peer, theirs, notes=notes)

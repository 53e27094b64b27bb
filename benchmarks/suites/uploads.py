"""Uploads, from POST to 201, against pandas.read_csv; and how they grow with the table."""

import gzip
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Line, median_seconds, peak_memory, running_service

_FLIGHTS, _ADVERTISEMENTS = "real/nycflights13_flights.csv.gz", "seeds/ad.data.gz"
_MIB = 1 << 20


def run(data: Path) -> Iterator[Line]:
    with running_service(workers=0, log_level="error") as service:
        for name, path, header in (("flights", _FLIGHTS, 0), ("ad.data.gz", _ADVERTISEMENTS, None)):
            content = (data / path).read_bytes()
            ours, theirs = median_seconds(
                {
                    "ours": partial(service.upload, content),
                    "theirs": partial(_read, content, header),
                }
            ).values()
            notes = f"{ours / theirs:.1f}x its time, with profile, Parquet and the original stored"
            yield Line(f"Upload {name}", ours, "pandas.read_csv", theirs, notes=notes)
        wide = f"/v1/datasets/{service.upload(data / _ADVERTISEMENTS)['id']}"
        requests = {
            "Profile of 1,559 columns": f"{wide}/profile",
            "Histograms of 1,559 columns by target": f"{wide}/histograms?target=column_1559",
        }
        works = {
            name: lambda url=url: service.http.get(url).raise_for_status()
            for name, url in requests.items()
        }
        for name, seconds in median_seconds(works).items():
            yield Line(name, seconds)
        for what, content in _wide_tables().items():
            [seconds] = median_seconds({"ours": partial(service.upload, content)}).values()
            yield Line(f"Upload 20,000 columns of 30 rows{what}", seconds)
    header_line, body = gzip.decompress((data / _FLIGHTS).read_bytes()).split(b"\n", 1)
    once, tenfold = (_cost(header_line + b"\n" + body * times) for times in (1, 10))
    for what, unit, small, large in zip(
        ("time", "memory"), ("s", "MiB"), once, tenfold, strict=True
    ):
        notes = f"{large / small:.1f}x that of one copy ({small:.3g} {unit})"
        yield Line(f"Upload ten copies of flights, unpacked: {what}", large, unit=unit, notes=notes)


def _wide_tables() -> dict[str, bytes]:
    draw = np.random.default_rng(0)
    numbers = draw.normal(size=(30, 20_000)).round(4)
    days = np.arange("2024-01-01", "2025-01-01", dtype="M8[D]").astype(str)
    choices = (["red", "green", "dark grey", ""], ["yes", "no"], days, np.arange(100))
    mixed = np.hstack(
        [numbers[:, :4000].astype(str), *(draw.choice(c, (30, 4000)) for c in choices)]
    )
    return {
        what: pd.DataFrame(cells).add_prefix("gene_").to_csv(index=False).encode()
        for what, cells in (("", numbers), (", of five types", mixed))
    }


def _read(content: bytes, header: int | None) -> None:
    pd.read_csv(io.BytesIO(content), compression="gzip", header=header, low_memory=False)


def _cost(content: bytes) -> tuple[float, float]:
    """Seconds, and the peak of resident memory above that of the idle service, in MiB."""
    with running_service(workers=0, log_level="error") as service:
        service.upload(content[: content.index(b"\n", 100_000)])
        with peak_memory(service) as sizes:
            [seconds] = median_seconds({"ours": partial(service.upload, content)}, 3).values()
    return seconds, (max(sizes) - sizes[0]) / _MIB

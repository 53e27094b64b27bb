import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables.read.forms import repeated_in_parquet, repeated_in_workbook
from treefold.errors import TooLarge
from treefold.settings import Settings
from treefold.tables.read.read import read_table

LIMIT = Settings(max_unpacked_bytes=500_000)


def parquet_of(wrap, kind=None, **options):
    def make(length, n_rows):
        table = pa.table({"a": pa.array([wrap("x" * length)] * n_rows, kind)})
        pq.write_table(table, file := io.BytesIO(), **options)
        return file.getvalue()

    return make


@pytest.mark.parametrize(
    "make",
    [
        repeated_in_parquet,
        repeated_in_workbook,
        parquet_of(str, pa.large_string()),
        parquet_of(str, pa.dictionary(pa.int32(), pa.string())),
        parquet_of(str, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
        parquet_of(str.encode, pa.binary(1000)),
        parquet_of(lambda text: [text]),
        parquet_of(lambda text: {"n": 1, "deep": [{"text": text}]}),
        parquet_of(lambda text: [("key", text)], pa.map_(pa.string(), pa.string())),
    ],
)
def test_a_text_counts_in_every_cell_that_holds_it(make):
    assert read_table(make(1000, 400), settings=LIMIT).table.n_rows == 400
    with pytest.raises(TooLarge):
        read_table(make(1000, 600), settings=LIMIT)

"""Corrections to a reading, and what becomes of them when the file is read in another way."""

import pytest

from treefold.errors import InvalidInput
from treefold.operations.datasets.datasets import create_dataset, list_rows, reread_dataset
from treefold.schemas.common import Paging
from treefold.schemas.datasets import UploadOptions


@pytest.fixture
def upload(context, tmp_path):
    def upload_(content, **options):
        (path := tmp_path / "table").write_bytes(content)
        return create_dataset(context, path, None, UploadOptions(**options))

    return upload_


def test_a_type_follows_its_column_into_another_encoding(context, upload):
    garbled = upload("код,n\n1,2\n3,4\n".encode("cp1251"), encoding="cp1252", types="êîä:category")
    dataset = reread_dataset(context, garbled.id, UploadOptions(encoding="cp1251"))
    assert dataset.parsing["types"] == {"код": "category", "n": "number"}
    assert not dataset.warnings
    with pytest.raises(InvalidInput, match="no column 'kod'"):
        reread_dataset(context, dataset.id, UploadOptions(header=True, types="kod:text"))


def test_names_and_types_of_columns_that_are_gone_are_dropped_with_a_warning(context, upload):
    whole = upload(b"a|b\n1|2\n3|4\n", separator=",", header=True, column_names="x", types="x:text")
    dataset = reread_dataset(context, whole.id, UploadOptions(separator="|"))
    assert dataset.parsing["types"] == {"a": "number", "b": "number"}
    [warning] = dataset.warnings
    assert "the names that were given or the type that was set for 'x'" in warning.message


def test_a_blank_name_keeps_the_files_own(context, upload):
    options = UploadOptions(column_names=["", "years"])
    dataset = reread_dataset(context, upload(b"zip,age\n1,2\n3,4\n", types="age:text").id, options)
    assert dataset.parsing["types"] == {"zip": "number", "years": "text"}


@pytest.mark.parametrize(
    ("options", "sizes", "codes"),
    [
        ({"extra_missing": "-999,unknown"}, [1, None, None, None, 5], ["a", None, None, "b", "a"]),
        ({"missing": "-999,-,NA"}, [1, None, None, None, 5], ["a", "?", "unknown", "b", "a"]),
    ],
)
def test_extra_marks_add_to_the_usual_ones(context, upload, options, sizes, codes):
    dataset = upload(b"size,code\n1,a\n-999,?\nNA,unknown\n-,b\n5,a\n", **options)
    rows = list_rows(context, dataset.id, Paging()).items
    assert [[row[name] for row in rows] for name in ("size", "code")] == [sizes, codes]

import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from tests.tables.read.forms import as_parquet, as_workbook, as_zip, codes_of, columns_of, read
from treefold.errors import InvalidInput, TooLarge

TABLE = {"city": ["Oslo", "Rome", "Oslo"], "age": [30, 41, 52], "fee": [1.5, 2.25, 4.0]}
HEADER, BODY = "city,age,fee\n", "Oslo,30,1.5\nRome,41,2.25\nOslo,52,4\n"
ROWS = [list(TABLE), *zip(*TABLE.values(), strict=True)]
FRAME = pd.DataFrame(TABLE)


@pytest.mark.parametrize(
    ("content", "warnings"),
    [
        ("\n\n" + HEADER + BODY.replace("\n", "\n\n"), []),
        (HEADER + BODY.replace("\n", "\n   \n", 1) + ",,\n,,\n", []),
        ((HEADER + BODY).replace("\n", ",\n"), []),
        (HEADER + BODY.replace("\n", ",\n"), []),
        (HEADER.replace("\n", ",\n") + BODY, []),
        ((HEADER + BODY).replace(",", ",,"), []),
        ((HEADER + BODY).replace(",", " , ").replace("Rome", '"Rome"'), []),
        ((HEADER + BODY).replace(",", ";").replace(".", ","), []),
        ((HEADER + BODY).replace(",", "   "), []),
        ("sep=,\n" + HEADER + BODY, []),
        ('"city" "age" "fee"\n' + BODY.replace(",", " ").replace("Rome", '"Rome"'), []),
        (HEADER + "----,---,---\n" + BODY + "\n(3 rows affected)\n", ["rows_skipped"] * 2),
        ((HEADER + "---+--+--\n" + BODY + "(3 rows)\n").replace(",", " | "), ["rows_skipped"]),
        (
            "".join(f"|{line}|\n" for line in (HEADER + ":--,--:,---\n" + BODY).split()).replace(
                ",", "|"
            ),
            ["rows_skipped"],
        ),
        ("Fees, by city\n" + HEADER + BODY, ["rows_skipped"]),
        ("Fees,,\n,,\n" + HEADER + BODY, ["rows_skipped"]),
        ("Exported,2024-01-01,\nRows,3,\n" + HEADER + BODY, ["rows_skipped"]),
        ("Where,Values,\n" + HEADER + BODY, ["rows_skipped"]),
        ("# Source: x\n" + HEADER + BODY + "# the end\n", ["rows_skipped"] * 2),
        ("```csv\n" + HEADER + BODY + "```\n", ["rows_skipped"] * 2),
        (HEADER + ",years,EUR\n" + BODY, ["rows_skipped"]),
        (HEADER + BODY.replace("\n", "\n" + HEADER, 1), ["rows_skipped"]),
        (HEADER + BODY + "Total,123,7.75\n", ["totals_row"]),
        (HEADER + BODY + ",123,7.75\n", ["totals_row"]),
        (HEADER + BODY + "Total,,7.75\n\nSource: the town hall\n", ["rows_skipped", "totals_row"]),
        (as_zip(**{"a.csv": HEADER + BODY, "__MACOSX/._a.csv": "x"}), []),
        (
            as_workbook(
                cover=[["Read me"], ["Made in May"]], data=[[], *([None, *r] for r in ROWS)]
            ),
            [],
        ),
        (as_workbook(a=[["Fees"], [], *ROWS, ["Sum", 123, 7.75]]), ["rows_skipped", "totals_row"]),
        (as_workbook(a=ROWS, b=[["x", "y"], [1, 2]]), ["other_sheets"]),
        (gzip.compress(as_parquet(TABLE)), []),
        (json.dumps(TABLE), []),
        (json.dumps(ROWS), []),
        ("// exported\n" + json.dumps({"n": 3, "rows": FRAME.to_dict("records")}), []),
        *[(FRAME.to_json(orient=orient), []) for orient in ("split", "columns", "index")],
        (FRAME.to_json(orient="table", index=False), []),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_the_same_table_comes_out(content, warnings):
    reading = read(content)
    assert reading.table.data.to_pydict() == TABLE
    assert codes_of(reading) == warnings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n" + "1,2\n" * 2000 + "3\n", "Line 2002 has 1 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "Line 2 has 3 cells"),
        ('a,b\n"x\ny",1\n2\n3,4\n', "Line 4 has 1 cells"),
        ('a,b\n1,x\n2,"open\n3,y\n4,z\n', "Line 3 has a quote"),
        ('a,b\n1,"open\n2,"closed"\n', "Line 2 has a quote"),
        ('a,"b\n1,2\n', "Line 1 has a quote"),
        ("A line of the licence\n" * 150 + "a;b\n" + "1;2\n" * 10, "Line 151 .* `skip_rows`"),
        ("a,b\n", "no rows"),
        (" \n,,\n", "no rows"),
        ("[]", "no rows"),
        ('{"a": 1}\n{"a": 2,}\n', "Line 2"),
        ('[{"a": 1}, 2]', "record 2"),
        ('[{"a": "\\ud800"}]', "JSON"),
        ("[" * 100_000, "JSON"),
        ("@relation r\n@attribute a real\n@data\n1\n2,3\n", "Line 5"),
        ("<html><body>Not found</body></html>", "not CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not CSV"),
        (b"%PDF-1.7\n\xe2\xe3\n", "is a PDF"),
        ('{"url": "https://example.org/a.csv"}', "Download the file"),
        ('{"name": "a", "source": "s3://bucket/a.csv"}', "Download the file"),
        (gzip.compress(b"a,b\n1,2\n")[:-6], "cut short"),
        (as_zip(a="x", b="y"), "'a', 'b'"),
        (as_parquet(TABLE)[:-9], "Parquet"),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("p,x,s\ne,x,y\ne,b,s\np,x,y\n", ["column_1", "column_2", "column_3"], 4),
        ("color,size\nred,S\nred,M\nblue,M\n", ["color", "size"], 3),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        ("?,a\n1,b\n2,c\n", ["column_1", "column_2"], 3),
        ("|a comment\n25, Private\n38, Private\n", ["column_1", "column_2"], 2),
        ("country,2019,2020\nPeru,1.5,2.5\nChad,3,4\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.3,0.4\n", ["0", "1", "2"], 2),
        ("name,2020\nA,1\nB,2\n", ["name", "2020"], 2),
        ("400,410,420,kind\n0.1,0.2,0.3,a\n0.5,0.1,0.2,b\n", ["400", "410", "420", "kind"], 2),
        ("age,5%,95%\n1,2,3\n4,5,6\n", ["age", "5%", "95%"], 2),
        ("Ann,2020\nBob,1999\n", ["column_1", "column_2"], 2),
        ("Mushrooms,,\np,x,s\ne,x,s\np,b,y\n", ["column_1", "column_2", "column_3"], 3),
        ("No,name\n1,a\n2,b\n", ["No", "name"], 2),
        ("#,name\n1,a\n2,b\n", ["#", "name"], 2),
        (",a,a, a_2\n0,1,2,3\n", ["column_1", "a", "a_3", "a_2"], 1),
        ("[id],[name]\n1,a\n", ["[id]", "[name]"], 1),
        ("price\n1,5\n2,25\n3,5\n", ["price"], 3),
        ('x\n1\n""\n3\n', ["x"], 3),
        ("tags,n\na;b,1\nc;d,2\n", ["tags", "n"], 2),
        ('size,n\n5" nail,1\n6" nail,2\n', ["size", "n"], 2),
        ("brand,n\nShell,1\nBP,2\nTotal,7\n", ["brand", "n"], 3),
        ('{"a": {"b": 1}, "c": [1]}\n{"d": 2}', ["a.b", "c", "d"], 2),
    ],
)
def test_names_and_rows(content, names, n_rows):
    table = read(content).table
    assert (table.data.column_names, table.n_rows) == (names, n_rows)


def test_a_header_without_evidence_is_reported_and_can_be_overridden():
    reading = read("Ann,Oslo\nBob,Rome\n")
    assert (reading.parsing["header"], codes_of(reading)) == (True, ["header_guessed"])
    assert read("Ann,Oslo\nBob,Rome\n", header=False).table.n_rows == 2


def test_options_override_the_layout():
    assert read(HEADER + BODY + "Total,123,7.75\n", skip_footer=0).table.n_rows == 4
    assert columns_of("1,2,3\n" + HEADER + BODY + "(3 rows)\n", skip_rows=1, skip_footer=1) == TABLE
    assert columns_of(BODY.replace(",", ":"), separator=":", column_names="city,age,fee") == TABLE
    assert columns_of("город,n\nОмск,1\n".encode("cp1251"), encoding="cp1251")["город"] == ["Омск"]
    book = as_workbook(a=[["x", "y"], [1, 2]], fees=ROWS)
    assert columns_of(book, sheet="fees") == columns_of(book, sheet="2") == TABLE
    with pytest.raises(InvalidInput, match="Did you mean 'fees'"):
        read(book, sheet="fee")


def test_a_stray_cell_cannot_make_a_sheet_fill_the_memory():

    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD900000"] = "a", 1
    book.save(file := io.BytesIO())
    with pytest.raises(TooLarge):
        read(file.getvalue())


def test_declared_types_are_kept():
    arff = (
        "@relation r\n@attribute grade {1,2,NA}\n@attribute 'a b' numeric\n@attribute c{x,'y,z'}\n"
        "@data\n2,1.5,x % a comment\n{1 3, 2 'y,z'}\nNA,?,?\n"
    )
    assert columns_of(arff) == {
        "grade": ["2", "1", "NA"],
        "a b": [1.5, 3, None],
        "c": ["x", "y,z", None],
    }
    parquet = as_parquet(
        {
            "code": ["12", "7"],
            "single": pa.array([0.1, float("nan")], pa.float32()),
            "money": [Decimal("1.250"), None],
            "day": [date(2024, 2, 29), None],
        }
    )
    assert columns_of(parquet) == {
        "code": ["12", "7"],
        "single": [0.1, None],
        "money": [1.25, None],
        "day": [datetime(2024, 2, 29, tzinfo=UTC), None],
    }


@pytest.mark.parametrize(
    ("separator", "quote"), [(" ", '"'), (" ", ""), ("\t", ""), (",", '"'), (";", '"')]
)
def test_a_header_that_r_wrote_one_cell_short(separator, quote):
    text = "'city','age','fee'\n'1','Oslo',30,1.5\n'2','Rome',41,2.25\n'7','Oslo',52,4\n"
    reading = read(text.replace(",", separator).replace("'", quote))
    assert reading.table.data.to_pydict() == {"column_1": [1, 2, 7]} | TABLE
    assert codes_of(reading) == ["row_names"]


@pytest.mark.parametrize(
    "content", ["name,age\nLee, Ann,30\nRoy, Bo,41\n", "a\tb\n1.5\t2\t3\n2.5\t2\t4\n"]
)
def test_other_short_headers_are_refused(content):
    with pytest.raises(InvalidInput, match="Line 2 has 3 cells"):
        read(content)


def test_spaced_numbers_under_a_comment():
    assert read("# a b c\n1.0 2.0 3.0\n4.0 5.0 6.0\n").table.data.shape == (2, 3)


def test_a_bordered_result_from_a_console():
    text = "+--+--+\n| a | b |\n+--+--+\n| 1 | x |\n| 2 | y |\n+--+--+\n2 rows in set (0.0 sec)\n"
    assert columns_of(text) == {"a": [1, 2], "b": ["x", "y"]}


def test_dashes_under_numbers_are_missing_values():
    assert columns_of("1,2\n--,--\n3,4\n")["column_1"] == [1, None, 3]

"""The body of a table is found among whatever surrounds it."""

import csv
import io
import random
from datetime import UTC, datetime, time, timedelta

import openpyxl
import pytest

from tests.tables.read.forms import as_ods, as_workbook, codes_of, columns_of, edited, read
from treefold.errors import InvalidInput, TooLarge

MAKERS = {
    "count": lambda draw: draw.randrange(-50, 1500),
    "share": lambda draw: draw.randrange(8000) / 8 + 1 / 16,
    "day": lambda draw: datetime(2020, 1, 1, tzinfo=UTC) + timedelta(draw.randrange(900)),
    "town": lambda draw: draw.choice(["Oslo", "New York", "Rome", "Lima"]),
    "person": lambda draw: f"Ann {draw.randrange(10**6)}x",
}
TITLES = [["Yearly report"], ["Made on:", "2024-03-01"], ["Rows:", 12], ["# by the office"], []]
NOTES = [
    ["Source: the town hall"],
    ["* Some figures are still being checked"],
    ["Checked by:", "Bo"],
]


def random_table(draw):
    """Its names, its rows, and the header that a file has for it."""
    kinds = ["count", "share", *draw.choices(list(MAKERS), k=draw.randrange(1, 5))]
    draw.shuffle(kinds)
    rows = [[MAKERS[kind](draw) for kind in kinds] for _ in range(draw.randrange(6, 40))]
    for row in draw.sample(rows, 2):
        row[draw.randrange(len(row))] = None
    names = [f"{kind} {letter}" for kind, letter in zip(kinds, "abcdef", strict=False)]
    style = draw.choice(["plain", "units", "described", "stacked"])
    if style == "units":
        units = [{"count": "items", "share": "kg"}.get(kind) for kind in kinds]
        return names, rows, [names, units]
    if style == "described":
        return names, rows, [names, [f"What is the {n}?" for n in names], [f"<{n}>" for n in names]]
    if style == "stacked":
        groups = ["Before", None, "After", None, "Later", None][: len(kinds)]
        parts = (["mean", "sd"] * 3)[: len(kinds)]
        return (
            [f"{groups[n - n % 2]} {part}" for n, part in enumerate(parts)],
            rows,
            [groups, parts],
        )
    return names, rows, [names]


def as_text(rows, separator, width):
    lines = csv.writer(file := io.StringIO(), delimiter=separator)
    lines.writerows([*row, *[None] * (width - len(row))] for row in rows)
    return file.getvalue()


@pytest.mark.parametrize("seed", range(12))
def test_a_table_comes_back_from_among_titles_headers_and_notes(seed):
    draw = random.Random(seed)
    for number in range(25):
        names, rows, header = random_table(draw)
        above = draw.sample(TITLES, draw.randrange(5))
        below = [[]] * draw.randrange(2) + draw.sample(NOTES, draw.randrange(4))
        whole = [*above, *header, *rows, *below]
        width = draw.choice([0, len(names)])
        content = as_text(whole, draw.choice(",;\t"), width) if number else as_workbook(a=whole)
        reading = read(content)
        assert reading.table.data.column_names == names, content
        assert [list(row.values()) for row in reading.table.data.to_pylist()] == rows, content
        assert bool(reading.warnings) == (any(above + below) or len(header) > 1), content


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        (
            "Beds\n\nArea:;All\n\n;2001;2006;\nEast;4;5;\nWest;6;7;\n\n***\nNotes\n1.;In May\n",
            None,
            2,
        ),
        (
            ",,kg,kg\n,,wet,dry\nNo.,Plot,,\n1,A,2,3\n2,B,4,5\n",
            ["No.", "Plot", "kg wet", "kg dry"],
            2,
        ),
        ("land,2019,,2020,\n,m,f,m,f\nA,1,2,3,4\nB,5,6,7,8\n", None, 2),
        ("Report,Fees\nYear,2024\n\nname,fee\nAnn,1\nBo,2\nCy,3\nDi,4\nEd,5\n", ["name", "fee"], 5),
        ("name,fee\nAnn,1\nBo,2\n\nkind,n,share\nx,1,0.5\n".replace("Bo,2", "Bo,2\n" * 5), None, 6),
        ("Guests,,\nMade by,Bo,\n,,\nname,town,job\nAnn,Oslo,cook\nBo,Oslo,vet\n", None, 2),
        (
            "".join(f"key {n},{n}\n" for n in range(30)) + "a,b,c\n1,2,3\n4,5,6\n",
            ["a", "b", "c"],
            2,
        ),
        ("# Made, by hand\n" * 200 + "a;b\n1;2\n3;4\n", ["a", "b"], 2),
        ("A line of the licence\n" * 60 + "a;b\n" + "1;2\n3;4\n" * 20, ["a", "b"], 40),
        ("#key: value\n" * 60 + "a\tb\n1\t2\n3\t4\n", ["a", "b"], 2),
        ("Device,XY\nRate,100\ntime,volt\n" + "0.1,1.5\n0.2,1.6\n" * 2, ["time", "volt"], 4),
        ("Q1,Q2\nWhich colour?,Do you agree?\nred,Agree\nblue,Disagree\n", ["Q1", "Q2"], 2),
        ("a,b\n" + "1,2\n3,4\n" * 2 + "\nx,y\n5,6\n", ["a", "b"], 4),
        ("a,b\n" + "1,2\n3,4\n" * 2 + "Exported by,Ann\n", ["a", "b"], 4),
        # What may be data stays.
        ("name,age,fee\nAnn,unknown,unknown\nBo,4,5\nCy,6,7\n", ["name", "age", "fee"], 3),
        ("name,age,fee\nAnn,<5,>9\nBo,4,5\nCy,6,7\n", ["name", "age", "fee"], 3),
        ("name,age,fee\nAnn,,\nBo,4,5\nCy,6,7\nDi,,\n", ["name", "age", "fee"], 4),
        ("name,age\nAnn,3\nBo,old\nCy,4\nDi,5\nEd,6\nFay,7\n", ["name", "age"], 6),
        ("a,b,c\n2019,2020,2021\n1,2,3\n4,5,6\n", ["a", "b", "c"], 3),
        ("a,b,c\n,\n1,2,3\n4,5,6\n", ["a", "b", "c"], 2),
        ('Rows,3\nx\n1\n3\n4\n""\n \n\n', ["x"], 4),
        ("x\n1\n\n3\n\n", ["x"], 3),
    ],
)
def test_the_edges_of_a_table(content, names, n_rows):
    table = read(content).table
    assert (table.n_rows, table.columns[-1].n_distinct > 1) == (n_rows, True)
    assert names in (None, table.data.column_names)
    assert "column_2" not in table.data.column_names


def test_two_columns_under_group_names():
    reading = read("Pet,Measures\nkind,kg\ncat,4\ndog,9\ncat,5\ndog,30\n")
    assert (reading.table.data.column_names, codes_of(reading)) == (
        ["kind", "kg"],
        ["rows_skipped"],
    )
    # Among names that never repeat, `name,age` could as well be a person of unknown age.
    content = "Who,Values\nname,age\nAnn,4\nBo,9\nCy,5\n"
    warning = read(content).warnings[0]
    assert warning.code == "header_guessed" and "'name, age'" in warning.message
    assert "`skip_rows`" in warning.message
    assert columns_of(content, skip_rows=1) == {"name": ["Ann", "Bo", "Cy"], "age": [4, 9, 5]}
    assert read("kind,kg\ncat,heavy\ndog,9\ncat,5\ndog,30\ncat,4\n").table.n_rows == 5


def test_lines_of_any_length_and_width():
    long = "word " * 800_000 + "end"
    assert columns_of(f'n,text\n1,"{long}"\n2,b\n')["text"] == [long, "b"]
    assert read("a,b\n" + "1,2\n" * 100 + "3,4,,,\n\n5,6\n").table.n_rows == 102
    with pytest.raises(InvalidInput, match="Line 104 has 4 cells"):
        read('a,b\r"x\ny",1\r' + "z,2\r" * 100 + ",4,,5\rz,6\r")
    with pytest.raises(TooLarge):  # Short lines are padded to the widest.
        read("," * 15_000 + "a\n" + "1\n" * 100_000)


def test_a_nameless_row_of_sums_and_means_is_kept_and_reported():
    reading = read("page,views,share\na,10,0.5\nb,20,0.25\nc,5,0.75\n,35,0.5\n")
    assert (reading.table.n_rows, codes_of(reading)) == (4, ["possible_totals_row"])


def test_header_rows_can_be_stated():
    content = "name,town\nwho,where\nAnn,Oslo\nBo,Rome\n"
    assert columns_of(content, header_rows=2)["name"] == ["Ann", "Bo"]


@pytest.mark.parametrize(
    ("content", "option", "value", "cells"),
    [
        ('a,n\n"a \\"b\\"",1\n"c:\\\\",2\n', "quoting", "backslash", ['a "b"', "c:\\"]),
        ('a\tn\n"Big" deal\t1\nsmall\t2\n', "quoting", "none", ['"Big" deal', "small"]),
        ("a,n\nx,1\ny,2,3\nz\nw,4\n", "skip_bad_lines", "true", ["x", "w"]),
    ],
)
def test_a_refusal_names_the_option_that_reads_the_file(content, option, value, cells):
    with pytest.raises(InvalidInput, match=f"`{option}={value}`"):
        read(content)
    assert columns_of(content, **{option: value})["a"] == cells


def test_bad_lines_are_counted():
    [warning] = read("a,n\n" + "x,1\ny,2,3\nz,4\n" * 80, skip_bad_lines=True).warnings
    assert "line 3 and 79 more" in warning.message


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Омск", "Самара", "Казань"]),
        ("cp1252", ["Málaga", "Köln", "Nîmes"]),
        ("cp932", ["東京", "大阪", "札幌"]),
        ("utf-16-le", ["Málaga", "Самара", "Oslo"]),
    ],
)
def test_an_encoding_is_found_and_a_guess_is_reported(encoding, words):
    reading = read(("town,n\n" + "".join(f"{word},1\n" for word in words * 3)).encode(encoding))
    assert reading.table.values("town").to_pylist() == words * 3
    assert [words[0] in each.message for each in reading.warnings] == [True] * ("cp" in encoding)


@pytest.mark.parametrize("word", ["größe", "café", "José", "Zoë", "süß", "città", "à", "£"])
@pytest.mark.parametrize("n_before", [0, 5000])
def test_one_accented_word_is_read_right_or_shown_as_it_was_read(word, n_before):
    content = ("name,n\n" + "x,2\n" * n_before + f"{word},1\nx,2\n").encode("cp1252")
    reading = read(content)
    [warning] = reading.warnings
    assert warning.code == "encoding_guessed" and "`encoding`" in warning.message
    assert repr(reading.table.values("name")[n_before].as_py()) in warning.message
    assert columns_of(content, encoding="cp1252")["name"][n_before] == word


def test_a_stray_byte_in_utf_8_is_reported():
    [warning] = read("town,n\nMálaga,1\n".encode() + b"Ol\xe9,2\n").warnings
    assert "MÃ¡laga" in warning.message and "`encoding`" in warning.message


def test_merged_cells_times_and_formulas_without_results():
    book = openpyxl.Workbook()
    book.active.append(["team", "start", "took", "double", "n"])
    for n in range(2, 6):
        book.active.append(["ab"[n // 4], time(n, 30), timedelta(days=1, hours=n), f"=E{n}*2", n])
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(file := io.BytesIO())
    reading = read(file.getvalue())
    assert list(reading.table.data.to_pylist()[1].values()) == ["a", 12_600, 97_200, None, 3]
    assert codes_of(reading) == ["formulas_not_calculated"]
    assert "'double'" in reading.warnings[0].message
    zeros = edited(file.getvalue(), lambda xml: xml.replace("<v />", "<v>0</v>"))
    assert codes_of(read(zeros)) == ["formulas_not_calculated"]
    saved = read(edited(file.getvalue(), lambda xml: xml.replace("<v />", "<v>7</v>")))
    assert (saved.table.values("double").to_pylist(), saved.warnings) == ([7] * 4, [])


def test_a_workbook_whose_zip_disagrees_with_itself_on_a_time():
    content = bytearray(as_workbook(a=[["x", "y"], [1, 2]]))
    content[content.rindex(b"PK\x03\x04") + 10] ^= 1
    assert columns_of(bytes(content)) == {"x": [1], "y": [2]}


def cell(text, more=""):
    opening = f'<table:table-cell office:value-type="string"{more}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


def test_ods_with_merged_and_repeated_cells():
    header, empty = (
        f">{cell('team')}{cell('n')}",
        '<table:table-cell table:number-columns-repeated="999"/>',
    )
    merged = cell("a", ' table:number-rows-spanned="2"')
    content = as_ods(
        header,
        f">{merged}{cell(1)}{empty}",
        f"><table:covered-table-cell/>{cell(2)}",
        f' table:number-rows-repeated="1048000">{empty}',
    )
    assert columns_of(content) == {"team": ["a", "a"], "n": [1, 2]}
    share = '><table:table-cell office:value-type="percentage" office:value="0.05"/>'
    assert columns_of(as_ods(f">{cell('share')}", share), percent="points") == {"share": [5]}
    with pytest.raises(TooLarge):
        read(as_ods(header, f' table:number-rows-repeated="1000000">{cell("x" * 10_000)}'))


@pytest.mark.parametrize(
    "rows",
    [
        ["red,maybe", "blue,no", "green,no", "grey,no"] * 5,
        [",A", "maybe,C", "unknown,A", "no,A"],
    ],
)
def test_a_row_with_a_stray_word_does_not_replace_the_header(rows):
    table = read("\n".join(["one,two", *rows]).encode()).table
    assert ([column.name for column in table.columns], table.n_rows) == (["one", "two"], len(rows))

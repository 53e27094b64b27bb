"""Write a table in each supported form, and read one back."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from treefold.schemas.datasets import ReadOptions
from treefold.tables.read.read import read_table


def read(content, **options):
    return read_table(
        content.encode() if isinstance(content, str) else content, ReadOptions(**options)
    )


def columns_of(content, **options):
    return read(content, **options).table.data.to_pydict()


def codes_of(reading):
    return [warning.code for warning in reading.warnings]


def rows_of(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


def as_csv(columns, separator=",", end="\n", quoting=csv.QUOTE_MINIMAL, decimal=".", dates=None):
    def spelt(value):
        if isinstance(value, float):
            return repr(value).replace(".", decimal)
        return value.strftime(dates) if dates and isinstance(value, datetime) else value

    lines = []
    for row in [list(columns), *rows_of(columns)]:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(map(spelt, row))
        lines.append(line.getvalue().removesuffix("\r\n") + end)
    return "".join(lines)


def as_records(columns):
    rows = [dict(zip(columns, row, strict=True)) for row in rows_of(columns)]
    return [json.dumps(row, default=datetime.isoformat) for row in rows]


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([v.replace(tzinfo=None) if isinstance(v, datetime) else v for v in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def shown_as(number_format, name, values):
    """A workbook of one column, whose numbers have this format."""
    book = openpyxl.Workbook()
    book.active.append([name])
    for row, value in enumerate(values, 2):
        book.active.cell(row, 1, value).number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def as_arff(columns):
    def quoted(value):
        return (
            "?"
            if value is None
            else "'" + str(value).replace("'", "\\'").replace("\n", "\\n") + "'"
        )

    kinds = {int: "integer", float: "real", datetime: "date"}
    lines = ["% made for a test", "@RELATION test"]
    lines += [
        f"@attribute {quoted(name)} {kinds.get(type(values[0]), 'string')}"
        for name, values in columns.items()
    ]
    return "\n".join([*lines, "@data", *(", ".join(map(quoted, row)) for row in rows_of(columns))])


def as_zip(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_ods(*rows):
    xml = "".join(f"<table:table-row{row}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    return as_zip(
        **{
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>"
            f'<table:table table:name="S">{xml}</table:table></office:document-content>',
        }
    )


def repeated_in_parquet(length, n_rows):
    texts = pa.DictionaryArray.from_arrays([0] * n_rows, ["x" * length])
    pq.write_table(
        pa.table({"region": texts}), file := io.BytesIO(), compression="zstd", store_schema=False
    )
    return file.getvalue()


def edited(content, change, **added):
    """A zip with `change` applied to the text of each member."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    return as_zip(**{n: change(archive.read(n).decode()) for n in archive.namelist()} | added)


def repeated_in_workbook(length, n_rows):
    rows = '<row><c t="s"><v>0</v></c></row>' * n_rows
    shared = {"xl/sharedStrings.xml": f"<sst><si><t>{'x' * length}</t></si></sst>"}
    book = as_workbook(a=[["region"]])
    return edited(book, lambda xml: xml.replace("</sheetData>", rows + "</sheetData>"), **shared)


FORMS = {
    "csv": as_csv,
    "gzipped tsv": lambda t: gzip.compress(as_csv(t, "\t", "\r\n").encode()),
    "zipped bars": lambda t: as_zip(table=as_csv(t, "|", "\r")),
    "quoted utf-16": lambda t: as_csv(t, quoting=csv.QUOTE_ALL).encode("utf-16"),
    "German Excel": lambda t: (
        "sep=;\r\n" + as_csv(t, ";", "\r\n", decimal=",", dates="%d.%m.%Y %H:%M:%S")
    ).encode("cp1252"),
    "titled": lambda t: "\ufeff# Export\n\n" + as_csv(t, dates="%d %b %Y %I:%M:%S %p") + "\n\n",
    "json": lambda t: f"[{','.join(as_records(t))}]",
    "json lines": lambda t: "\n".join(as_records(t)),
    "xlsx": lambda t: as_workbook(empty=[], table=[list(t), *rows_of(t)]),
    "parquet": as_parquet,
    "arff": as_arff,
}

"""Predict every row of a file."""

import codecs
import sys
from pathlib import Path
from typing import IO, Annotated, Any, Literal, cast

import typer

from treefold.cli.connection import check_file, connect, discard, obtain_dataset, see_through
from treefold.cli.options import File, Place, ReadingOptions, grouped, names_in, option
from treefold.cli.output.terminal import aside, harmless_lines, warn, warn_of_rows_for_model
from treefold.errors import InvalidInput, NotFound

Format = Literal["csv", "jsonl", "parquet"]
_FORMATS: dict[str, Format] = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_UNWRITTEN = (".xlsx", ".xls", ".ods", ".json", ".tsv", ".gz", ".zip", ".arff")


@grouped
def predict(
    model: Annotated[
        str, typer.Argument(help="An id, NAME, NAME@3, NAME@ALIAS, or a .joblib file you trust.")
    ],
    file: File,
    output: Annotated[
        Path | None, option("[default: standard output]", "--output", "-o", metavar="PATH")
    ] = None,
    format: Annotated[Format | None, option("[default: by the output's name, or csv]")] = None,
    keep: Annotated[
        list[str] | None, option("Pass these through, such as an id.", metavar="COLUMNS")
    ] = None,
    id_column: Annotated[
        str | None,
        option("Store each prediction under this id, for `models outcomes`.", metavar="COLUMN"),
    ] = None,
    probabilities: Annotated[
        bool, option("A column for each class (default).", "--probabilities/--no-probabilities")
    ] = True,
    threshold: Annotated[
        float | None, option("Predict the positive class from this probability up.", metavar="P")
    ] = None,
    interval: Annotated[
        float | None, option("Add bounds that hold this share of outcomes.", metavar="LEVEL")
    ] = None,
    reasons: Annotated[int, option("Add each row's top reasons.", metavar="N")] = 0,
    as_json: Annotated[bool, option("The same as --format jsonl.", "--json")] = False,
    *,
    reading: ReadingOptions,
    place: Place,
) -> None:
    """Predict every row of a table, in its order.

    Example: treefold predict customers new.csv --keep id -o answers.csv
    """
    from pydantic import ValidationError

    from treefold.schemas.batches import BatchColumns, BatchResult
    from treefold.schemas.common import explain_invalid

    try:
        wanted = BatchColumns(
            probabilities=probabilities, threshold=threshold, interval=interval, reasons=reasons
        )
    except ValidationError as error:
        raise explain_invalid(error.errors()) from None
    check_file(file)
    output = None if output == Path("-") else output
    format = _checked_format("jsonl" if as_json else format, output, file)
    destination = output or _standard_output()
    if model.endswith(".joblib") or "/" in model:
        if id_column is not None:
            raise InvalidInput(
                "invalid_option",
                "A model file stores no predictions. Name a stored model, or use --keep in place "
                "of --id-column.",
            )
        from treefold.cli.commands.predict_offline import predict_with_file

        n_rows = predict_with_file(model, file, reading, keep, wanted, format, destination)
    else:
        with connect(place, runs_jobs=True) as client:
            found = client.model(model)  # Before an upload that may be long.
            dataset = obtain_dataset(client, file, reading)
            try:
                kept = names_in(keep, [column.name for column in dataset.columns])
                # The batch answers a row of totals too.
                warn_of_rows_for_model(
                    each for each in dataset.warnings if not each.code.endswith("totals_row")
                )
                job = client.batch(
                    found, dataset, keep_columns=kept, id_column=id_column, **wanted.model_dump()
                )
                job = see_through(client, job)
            finally:
                discard(client, dataset, file)
            client.download_batch(job, destination, format=format)
            sys.stdout.flush()
            warn(job.warnings)
            n_rows = BatchResult.model_validate(job.result).n_rows
    if output:
        aside(f"Wrote {n_rows:,} predictions to {output}.")


def _checked_format(given: Format | None, output: Path | None, file: str) -> Format:
    if output is None:
        if given == "parquet" and sys.stdout.isatty():
            raise InvalidInput("invalid_option", "Parquet is not text. Name an --output.")
        return given or "csv"
    if not output.parent.is_dir() or output.is_dir():
        raise NotFound("invalid_option", "--output must name a file in a folder that exists.")
    if output.is_file() and Path(file).exists() and output.samefile(file):
        raise InvalidInput("invalid_option", "--output would replace the table. Name another file.")
    if not given and output.suffix.lower() in _UNWRITTEN:
        raise InvalidInput(
            "invalid_option", f"--output writes .csv, .jsonl or .parquet, not {output.suffix}."
        )
    return given or _FORMATS.get(output.suffix.lower(), "csv")


def _standard_output() -> IO[bytes]:
    return cast(IO[bytes], _Screen()) if sys.stdout.isatty() else sys.stdout.buffer


class _Screen:
    """Shows the control characters of cells, which a file or a pipe receives as they are."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def write(self, chunk: bytes) -> Any:
        return sys.stdout.write(harmless_lines(self._decoder.decode(chunk)))

"""The log: a JSON object a line on standard error, tagged with the request and the job."""

import json
import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

_API_KEY = re.compile(r"tf_[0-9a-f]{16,}")
_RECORD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def set_up(level: str) -> None:
    """Call once in each process. Libraries are heard from `warning` up."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(quotes_errors=level == "debug"))
    logging.basicConfig(
        handlers=[handler], level="ERROR" if level == "error" else "WARNING", force=True
    )
    logging.getLogger("treefold").setLevel(level.upper())
    logging.captureWarnings(True)


@contextmanager
def about_job(job_id: str) -> Iterator[None]:
    """Tag what is logged inside the block."""
    token = _job_id.set(job_id)
    try:
        yield
    finally:
        _job_id.reset(token)


class JsonLines(logging.Formatter):
    """A record's `extra` values become fields."""

    def __init__(self, quotes_errors: bool = False) -> None:
        super().__init__()
        self._quotes_errors = quotes_errors

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "job_id": _job_id.get(),
            **{name: each for name, each in vars(record).items() if name not in _RECORD_ATTRIBUTES},
        }
        if record.exc_info and record.exc_info[1]:
            fields["errors"] = list(self._describe(record.exc_info[1]))
        line = json.dumps({k: v for k, v in fields.items() if v is not None}, default=str)
        return _API_KEY.sub("tf_[hidden]", line)

    def _describe(self, error: BaseException | None) -> Iterator[dict[str, Any]]:
        """The error, then its causes. Their messages may quote cells, so only `debug` has them."""
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            frames = traceback.extract_tb(error.__traceback__)
            described = {
                "type": type(error).__name__,
                "stack": [f"{each.filename}:{each.lineno} in {each.name}" for each in frames],
            }
            if self._quotes_errors:
                described["message"] = str(error)
            elif isinstance(error, OSError) and error.strerror:
                described["message"] = error.strerror
            yield described
            error = error.__cause__ or error.__context__

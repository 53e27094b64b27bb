"""Every error that a user can cause or must know of.

TreefoldError
  InvalidInput   422
  NotFound       404
  Conflict       409
  TooLarge       413
  Unauthorized   401
  Forbidden      403
  Unavailable    503
  DamagedFile    500
    MissingFile
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_CHOICES_SHOWN = 12
# Messages put `field` or `field=value` between backticks. A user's text is quoted, and skipped.
_FIELD = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`([a-z_]+(?:\.[a-z_]+)*)(?:=[^`]*)?`""")


class TreefoldError(Exception):
    """`code` is stable, for programs; `detail` names the cause and the remedy, for people.

    `field` is the request's field to change, with dots between its steps, such as `cv.folds`.
    """

    status = 500

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(code, detail)
        self.code, self.detail, self.field = code, detail, field

    def __str__(self) -> str:
        return self.detail


class InvalidInput(TreefoldError, ValueError):
    """Unless it is given, the field is the first that `detail` names between backticks."""

    status = 422

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(code, detail, field or next(filter(None, _FIELD.findall(detail)), None))


class NotFound(TreefoldError):
    status = 404


class Conflict(TreefoldError):
    status = 409


class TooLarge(TreefoldError):
    status = 413


class Unauthorized(TreefoldError):
    status = 401


class Forbidden(TreefoldError):
    status = 403


class Unavailable(TreefoldError):
    status = 503


class DamagedFile(TreefoldError):
    """A file is not as it was written."""


class MissingFile(DamagedFile, FileNotFoundError):
    """A file has left no trace. Callers catch this where it may never have been there."""


@contextmanager
def about_field(field: str) -> Iterator[None]:
    """Give this field to errors from code that sees its value but not its name."""
    try:
        yield
    except TreefoldError as error:
        error.field = error.field or field
        raise


def summary_of(error: BaseException) -> str:
    """One line. Only for errors that cannot quote a user's data, such as those of a start."""
    first_line = str(error).partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line:.300}"


def listed(names: Iterable[object]) -> str:
    """The first few names, quoted, and a count of the rest."""
    shown = [repr(name) for name in names]
    rest = len(shown) - _CHOICES_SHOWN
    return ", ".join(shown[:_CHOICES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def suggest(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or else the choices."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name)[:200].casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listed(by_folded.values())}." if by_folded else "There is none yet."

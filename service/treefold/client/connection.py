"""Send requests, repeat them safely, and raise what the service refuses."""

import os
import ssl
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from datetime import date
from itertools import count
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from treefold import __version__, errors
from treefold.errors import InvalidInput, TreefoldError, Unavailable
from treefold.schemas.common import Page, Problem

Result = TypeVar("Result")
Shape = TypeVar("Shape", bound=BaseModel)
Destination = str | os.PathLike[str] | IO[bytes]

_FAMILIES: dict[int, type[TreefoldError]] = {
    **{
        each.status: each
        for each in TreefoldError.__subclasses__()
        if each.status != TreefoldError.status  # A 500 has many causes.
        if each.__module__ == errors.__name__
    },
    **dict.fromkeys((400, 415), InvalidInput),
    **dict.fromkeys((429, 502, 504), Unavailable),  # From a proxy in front of the service.
}
_CONNECT_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30
_PAGE_SIZE = 1000
_BYTES_PER_WRITE = 1 << 18


class Connection:
    def __init__(
        self,
        url: str,
        api_key: str | None,
        timeout: float | None,
        retries: int,
        transport: httpx.BaseTransport | None,
    ) -> None:
        headers = {"User-Agent": f"treefold/{__version__}"}
        if api_key := (api_key or "").strip():
            if not (api_key.isascii() and api_key.isprintable()):
                raise InvalidInput("invalid_key", "The API key holds characters that no key has.")
            headers["Authorization"] = f"Bearer {api_key}"
        address = _checked(url)
        self.url = str(address.copy_with(userinfo=b""))
        self._retries = retries
        self.http = httpx.Client(
            base_url=address,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            transport=transport,
            # Certificates are slow to load and plain HTTP needs none. This context trusts nobody.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        return self._repeat(method, path, request, _read)

    def ask(self, shape: type[Shape], method: str, path: str, **request: Any) -> Shape:
        try:
            return shape.model_validate_json(self.send(method, path, **request).content)
        except ValidationError as error:
            raise TreefoldError(
                "unexpected_answer",
                f"{self.url} does not answer {method} {path} as Treefold {__version__} does.",
            ) from error

    def collect(
        self, item: type[Result], path: str, limit: int | None, **query: Any
    ) -> list[Result]:
        """The first `limit` items of a list, or all, over as many pages as that takes."""
        items: list[Result] = []
        first = query.pop("offset", 0)
        while size := min(_PAGE_SIZE, _PAGE_SIZE if limit is None else limit - len(items)):
            paging = {"limit": size, "offset": first + len(items)}
            page = self.ask(Page[item], "GET", path, query=query | paging)  # type: ignore[valid-type]
            items += page.items
            if not page.items or first + len(items) >= page.total:
                break
        return items

    def download(self, path: str, destination: Destination, **query: Any) -> None:
        """A path is replaced only by a whole file. A stream cannot take bytes back, so no retry."""
        if not isinstance(destination, str | os.PathLike):
            self._repeat("GET", path, {"query": query}, lambda got: self._pour(got, destination))
            return None
        target = Path(destination)
        if target.exists() and not target.is_file():  # Such as /dev/stdout.
            with target.open("wb") as stream:
                return self.download(path, stream, **query)
        target.parent.resolve(strict=True)  # So that the error names the folder.
        partial = target.resolve().with_name(f".{target.name}.{uuid.uuid4().hex[:8]}")

        def save(response: httpx.Response) -> None:
            with partial.open("wb") as file:
                file.writelines(response.iter_bytes())

        try:
            self._repeat("GET", path, {"query": query}, save)
            partial.replace(target.resolve())
        finally:
            partial.unlink(missing_ok=True)

    def _pour(self, response: httpx.Response, stream: IO[bytes]) -> None:
        try:
            for chunk in response.iter_bytes():
                stream.write(chunk)
        except httpx.TransportError as error:
            raise Unavailable(
                "download_cut_short", f"The download from {self.url} broke off: {error}."
            ) from error

    def _repeat(
        self,
        method: str,
        path: str,
        request: dict[str, Any],
        consume: Callable[[httpx.Response], Result],
    ) -> Result:
        """Every try is the same request, so the service answers a repeated POST from its record."""
        prepared = self._prepare(method, path, **request)
        for tries in count():
            pause = _FIRST_PAUSE_SECONDS * 2 ** min(tries, 10)
            try:
                with closing(self.http.send(prepared, stream=True)) as response:
                    # The try whose answer was lost may be the one that deleted it.
                    is_gone = tries and method == "DELETE" and response.status_code == 404
                    if response.is_success or is_gone:
                        return consume(response)
                    error = self._refusal(_read(response))
                with suppress(KeyError, ValueError):
                    pause = max(pause, int(response.headers["retry-after"]))
            except httpx.TransportError as cause:
                error = self._outage(cause)
            if not isinstance(error, Unavailable) or tries >= self._retries:
                break
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        raise error

    def _prepare(
        self, method: str, path: str, query: Mapping[str, Any] = {}, body: Any = None, **rest: Any
    ) -> httpx.Request:
        headers = dict(rest.pop("headers", {}))
        if method == "POST":
            headers["Idempotency-Key"] = str(uuid.uuid4())
        if body is not None:
            headers["Content-Type"], rest["content"] = "application/json", to_json(body)
        given = {name: value for name, value in query.items() if value is not None}
        built = self.http.build_request(method, path, params=given or None, headers=headers, **rest)
        built.stream = _InPieces(cast(httpx.SyncByteStream, built.stream))
        return built

    def _refusal(self, response: httpx.Response) -> TreefoldError:
        status = response.status_code
        try:
            problem = Problem.model_validate_json(response.content)
            code, detail, field = problem.code, problem.detail, problem.field
        except ValidationError:
            code, field = "unexpected_answer", None
            detail = (
                f"{self.url} answered {status} {response.reason_phrase}, and not as Treefold does."
            )
        error = _FAMILIES.get(status, TreefoldError)(code, detail, field)
        error.status = status
        return error

    def _outage(self, cause: httpx.TransportError) -> Unavailable:
        if isinstance(cause, httpx.ReadTimeout | httpx.WriteTimeout):
            error = Unavailable("timed_out", f"{self.url} did not answer in time.")
        else:
            error = Unavailable(
                "unreachable",
                f"Treefold cannot be reached at {self.url}: {str(cause).rstrip('.')}. "
                "Check the URL, and that `treefold serve` is running.",
            )
        error.__cause__ = cause
        return error


class _InPieces(httpx.SyncByteStream):
    """After each partial write httpx copies the rest, so one large piece takes quadratic time."""

    def __init__(self, body: httpx.SyncByteStream) -> None:
        self._body = body

    def __iter__(self) -> Iterator[bytes]:
        for part in self._body:
            for start in range(0, len(part), _BYTES_PER_WRITE):
                yield part[start : start + _BYTES_PER_WRITE]


def _checked(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (address := httpx.URL(url)).scheme in ("http", "https") and address.host:
            return address
    raise InvalidInput("invalid_url", f"{url!r} is not a URL such as http://127.0.0.1:8000.")


def _read(response: httpx.Response) -> httpx.Response:
    response.read()
    return response


def to_json(value: Any) -> bytes:
    """Also takes schemas, ranges, and the values of NumPy and pandas. NaN becomes null."""
    try:
        return orjson.dumps(value, _plain, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidInput("invalid_request", f"The request is not JSON: {error}.") from error


def _plain(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, date):
        return value.isoformat()
    if getattr(value, "ndim", None) == 0 and value.dtype.kind in "fM":
        # By way of text, so that a float32 is read as the service reads one in Parquet.
        return float(str(value)) if value.dtype.kind == "f" else value.astype("M8[us]").item()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError

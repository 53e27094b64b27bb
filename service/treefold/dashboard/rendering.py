"""Turn templates into pages."""

import re
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from treefold.dashboard import charts, formats, wording

_TEMPLATES = Environment(
    loader=PackageLoader("treefold.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(formats.FILTERS)
_TEMPLATES.globals.update(charts=charts, wording=wording, zip=zip)

# Nothing inline runs, nothing comes from elsewhere, and no other site may frame a page.
_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}

# Templates write addresses from the root. Only they can open a tag: users' text is escaped.
_OWN_ADDRESS = re.compile(r'<\w+\b[^<>]*?\s(?:href|src|action|formaction)="(?=/)')


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    caller = request.state.caller
    page = _TEMPLATES.get_template(template).render(
        values,
        path=request.url.path,
        signed_in=caller,
        may_write=caller is None or "write" in caller.scopes,
        query_with=partial(_query_with, request),
    )
    if prefix := request.state.url_prefix:
        page = _OWN_ADDRESS.sub(rf"\g<0>{prefix}", page)
    return HTMLResponse(page, status, _HEADERS)


def _query_with(request: Request, **changes: object) -> str:
    """The request's query with some values changed. None removes one."""
    values = {**request.query_params, **changes}
    return "?" + urlencode({name: value for name, value in values.items() if value is not None})

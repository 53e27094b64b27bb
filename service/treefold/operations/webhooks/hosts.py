"""Which URLs the service may call. Nothing here looks a name up or connects."""

from contextlib import suppress

import httpx

from treefold.errors import InvalidInput
from treefold.settings import Settings

_DEFAULT_PORTS = {"http": 80, "https": 443}


def listed_hosts(settings: Settings) -> list[str]:
    return settings.webhook_hosts.lower().replace(",", " ").split()


def allowed_url(text: str, settings: Settings) -> httpx.URL:
    """Send to what this gives, so that no second parser can find another host in the text."""
    url = _parse(text)
    host = url.raw_host.decode()
    bracketed = f"[{host}]" if ":" in host else host
    spellings = {host, bracketed, f"{bracketed}:{url.port or _DEFAULT_PORTS[url.scheme]}"}
    if spellings.isdisjoint(listed_hosts(settings)):
        raise InvalidInput(
            "host_not_allowed",
            f"Webhooks may go only to hosts that the operator has listed, and {url.netloc.decode()!r} "
            "is not one. Add it to TREEFOLD_WEBHOOK_HOSTS, and start the service again.",
            field="url",
        )
    return url


def _parse(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        has_port = url.port is None or 0 < url.port < 65_536
        if url.scheme in _DEFAULT_PORTS and url.raw_host and has_port and not url.userinfo:
            return url
    raise InvalidInput(
        "invalid_url", "`url` must be like https://host/path, with no user name or password."
    )

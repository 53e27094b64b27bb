"""Tell this machine from others, and the service's own pages from other sites'."""

from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from treefold.errors import InvalidInput
from treefold.settings import Settings

Headers = Mapping[bytes, bytes]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=32)
def names_loopback(host_header: bytes) -> bool:
    try:
        address = urlsplit(f"//{host_header.decode()}")
    except ValueError:
        return False
    return "@" not in address.netloc and is_loopback(address.hostname or "")


def is_from_own_page(headers: Headers) -> bool:
    """Both headers are the browser's own: no page can set them."""
    # The first holds also behind a proxy that rewrites Host, but plain HTTP gets only the second.
    if site := headers.get(b"sec-fetch-site"):
        return site == b"same-origin"
    return headers.get(b"origin", b"").partition(b"://")[2] == headers.get(b"host")


def cors_origins(settings: Settings) -> list[str]:
    origins = [each.rstrip("/").lower() for each in settings.cors_origins.replace(",", " ").split()]
    for origin in origins:
        if origin != "*" and origin.count("/") != 2:
            raise InvalidInput(
                "invalid_setting",
                f"TREEFOLD_CORS_ORIGINS: {origin!r} is not an origin such as https://example.com.",
            )
    return origins

import re
import socket

import pytest

from tests.support.locked import refusal

PREFIX = {"X-Forwarded-Prefix": "/tools/trees/"}


@pytest.mark.parametrize(
    "header", ["Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via"]
)
def test_a_proxy_is_let_in_only_once_there_are_keys(service, locked, header):
    response = service.http.post("/v1/keys", json={"scopes": ["admin"]}, headers={header: "x"})
    assert refusal(response) == (403, "proxy_needs_key")
    assert "treefold keys create" in response.json()["detail"]
    assert locked.http.get("/v1/models", headers={header: "x"}).status_code == 200


def test_http_1_0_counts_as_a_proxy(service):
    with socket.create_connection(("127.0.0.1", service.port), 30) as line:
        line.sendall(b"GET /v1/models HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        with line.makefile("rb") as answer:
            assert b"proxy_needs_key" in answer.read()


def test_redirects_name_no_scheme_or_host(locked):
    assert locked.http.get("/v1/models/?limit=1").headers["location"] == "/v1/models?limit=1"


def test_locations_and_pages_keep_the_prefix(locked):
    made = locked.http.post("/v1/datasets", content=b"a,b\n1,2\n3,4\n", headers=PREFIX)
    assert made.headers["location"] == f"/tools/trees/v1/datasets/{made.json()['id']}"
    assert locked.http.get("/ui", headers=PREFIX).headers["location"] == "/tools/trees/"
    for path in ("/", "/docs", "/ui/sign-in", f"/ui/datasets/{made.json()['id']}"):
        page = locked.http.get(path, headers=PREFIX).text
        addresses = re.findall(r'(?:href|src|action)="(/[^"]*)', page)
        assert addresses and all(each.startswith("/tools/trees/") for each in addresses)
    locked.http.delete(f"/v1/datasets/{made.json()['id']}")


@pytest.mark.parametrize("prefix", ["//other.example", '/a"><b', "/a/../b", "/\\b", "https://a"])
def test_a_prefix_that_is_no_plain_path_is_ignored(locked, prefix):
    assert locked.http.get("/ui", headers={"X-Forwarded-Prefix": prefix}).headers["location"] == "/"


def test_every_refusal_under_v2_has_the_protocol_s_error_field(locked):
    with locked.stranger() as stranger:
        refused = [
            stranger.get("/v2"),
            stranger.post("/v2/models/a/infer", json={}),
            locked.http.post("/v2/models/a/infer", content=b" " * 20_000),
            locked.http.get("/v2/nowhere"),
        ]
    assert [each.status_code for each in refused] == [401, 401, 413, 404]
    assert all(each.json()["error"] == each.json()["detail"] for each in refused)

import re
import time

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.locked import FRIEND, bearer, refusal
from tests.support.samples import customers
from treefold.api.middleware.scopes import scope_needed
from treefold.operations.access.keys import revoke_key
from treefold.server.http_server import build_application

SCOPES = {"predict", "read", "write", "admin"}
OPEN = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
SIGNING = {"/ui/sign-in", "/ui/sign-out"}


def every_route(locked):
    """Those that the OpenAPI document hides too; a mounted folder stands for a file in it."""
    for route in iter_route_contexts(build_application(locked.context).routes):
        for method in route.methods or ["GET"]:
            yield method, route.path if route.methods else f"{route.path}/{{file}}"


def expected_scope(method, template):
    if template.split("/")[2:3] in (["keys"], ["webhooks"]):
        return "admin"
    predicts = template.rpartition("/")[2] in ("predict", "invocations", "explain", "ping")
    if template.startswith("/v2") or (predicts and "/v1/" in template):
        return "predict"
    return "read" if method in ("GET", "HEAD") else "write"


def test_every_route_needs_its_scope(locked):
    only = {scope: bearer(locked.make_key(scope).key) for scope in SCOPES}
    all_but = {scope: bearer(locked.make_key(*SCOPES - {scope, "admin"}).key) for scope in SCOPES}
    routes = [route for route in every_route(locked) if route[1] not in OPEN | SIGNING]
    assert {("GET", "/metrics"), ("GET", "/openapi.json"), ("POST", "/v1/searches")} < set(routes)
    with locked.stranger() as client:
        for method, template in routes:
            path, scope = re.sub(r"{.*?}", "1", template), expected_scope(method, template)
            senders = ({}, bearer("tf_wrong"), all_but[scope], only[scope])
            statuses = [client.request(method, path, headers=each).status_code for each in senders]
            assert statuses[:3] == [401, 401, 403], (method, template)
            assert statuses[3] < 500 and statuses[3] not in (401, 403), (method, template)
        assert client.get("/health/ready").json() == {"status": "ready"}
        assert client.get("/nowhere").headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(
    ("method", "path", "scope"),
    [
        ("PATCH", "/v9/anything", "write"),
        ("POST", "/health/live", "write"),
        ("GET", "/health/../v1/models", "read"),
        ("GET", "/static/public/../app.js", "read"),
        ("DELETE", "/v1/models/predict", "write"),
        ("PUT", "/v1/models/iris/aliases/predict", "write"),
        ("POST", "/v1/models/iris/aliases/predict", "write"),
        ("GET", "/v1/keys/", "admin"),
    ],
)
def test_lookalike_paths_gain_nothing(method, path, scope):
    assert scope_needed(method, path) == scope


def test_a_key_works_at_once_and_ends_everywhere_within_a_second(locked):
    made = locked.make_key("read")
    job = locked.submit("trainings", locked.upload(customers(50)), target="churn")
    with locked.stranger(headers=bearer(made.key)) as client:
        assert {client.get("/v1/jobs").status_code for _ in range(10)} == {200}
        with client.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
            revoke_key(locked.context, made.id)
            time.sleep(1)
            assert {refusal(client.get("/v1/jobs")) for _ in range(10)} == {(401, "invalid_key")}
            assert b"event: end" not in stream.read()


def test_a_key_is_shown_once_and_never_stored(locked):
    made = locked.http.post("/v1/keys", json={"name": "app", "scopes": ["predict"]}).json()
    assert locked.http.delete(f"/v1/keys/{made['id']}").status_code == 204
    newest = locked.get("/v1/keys")["items"][0]
    assert (newest["id"], "key" in newest, bool(newest["revoked_at"])) == (made["id"], False, True)
    for file in locked.data_dir.glob("treefold.db*"):
        assert made["key"].encode() not in file.read_bytes()


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "localhost.rebound.example"}, "foreign_host"),
        ({"Host": "127.0.0.1.rebound.example:8000"}, "foreign_host"),
        ({"Host": "[::1"}, "foreign_host"),
        ({"Origin": FRIEND}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_without_keys_a_web_page_cannot_drive_the_service(service, headers, code):
    response = service.http.post("/v1/datasets", content=b"a,b\n1,2\n", headers=headers)
    assert refusal(response) == (403, code)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_keys_this_machine_is_let_in(service, host):
    response = service.http.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"})
    assert response.status_code == 200
    assert "access-control-allow-origin" not in response.headers


def test_only_named_origins_get_cors_headers(locked):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    with locked.stranger() as client:
        for origin, allowed in ((FRIEND, FRIEND), ("https://other.example", None)):
            preflight = client.options("/v1/searches", headers={"Origin": origin, **asking})
            refused = client.get("/v1/jobs", headers={"Origin": origin})
            assert refused.status_code == 401
            for response in (preflight, refused):
                assert response.headers.get("access-control-allow-origin") == allowed
                assert "access-control-allow-credentials" not in response.headers


def test_large_bodies_are_refused_but_uploads_have_their_own_limit(locked):
    for path in ("/v1/searches", "/v1/models/any/predict"):
        for body in (b" " * 10_001, iter([b" " * 6_000] * 2)):
            response = locked.http.post(
                path, content=body, headers={"Content-Type": "application/json"}
            )
            assert refusal(response) == (413, "request_too_large")
            assert "TREEFOLD_MAX_REQUEST_BYTES" in response.text
    assert locked.upload(customers(1000))["n_rows"] == 1000


@pytest.mark.parametrize("url", ["/v1/jobs/a%00", "/v1/jobs?dataset_id=%00", "/v1/jobs%0A"])
def test_control_characters_in_a_url_are_refused(service, url):
    assert refusal(service.http.get(url)) == (422, "invalid_character")

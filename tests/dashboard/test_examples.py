"""Every example in the OpenAPI document works, once /docs has put real ids in it."""

import json

import pytest
from bs4 import BeautifulSoup

from tests.support.service import Service, open_context
from treefold.operations.access.keys import create_key
from treefold.schemas import examples
from treefold.schemas.keys import KeyRequest

pytestmark = pytest.mark.slow

# These undo what the others need, and the last ends open access.
LAST = [
    ("delete", "/v1/models/{name}/aliases/{alias}"),
    ("post", "/v1/models/{name}/aliases/{alias}/rollback"),
    ("delete", "/v1/jobs/{job_id}"),
    ("delete", "/v1/models/{ref}"),
    ("delete", "/v1/datasets/{dataset_id}"),
    ("post", "/v1/keys"),
    ("get", "/v1/keys"),
    ("delete", "/v1/keys/{key_id}"),
]
CANCEL = ("post", "/v1/jobs/{job_id}/cancel")
# No host is listed, so no webhook can be made.
REFUSED = {
    CANCEL: "job_ended",
    ("post", "/v1/webhooks"): "host_not_allowed",
    ("get", "/v1/webhooks/{webhook_id}/deliveries"): "webhook_not_found",
    ("delete", "/v1/webhooks/{webhook_id}"): "webhook_not_found",
}


@pytest.fixture
def own(tmp_path):
    with Service(tmp_path) as running:
        yield running


def set_up(service, sample="docs", name=examples.NAME):
    added = service.http.post(f"/ui/samples/{sample}")
    dataset = {"id": added.headers["location"].rpartition("/")[2]}
    service.search(dataset, target="species", algorithm="cart", model_name=name)
    service.finish(service.submit(f"models/{name}/batches", dataset))
    page = BeautifulSoup(service.http.get("/docs").text, "html.parser")
    return json.loads(page.select_one("#reference")["data-ids"])


def send(service, method, path, operation, ids):
    text = json.dumps(operation)
    for made_up, real in ids.items():
        text = text.replace(made_up, real)
    operation = json.loads(text)
    given = {"path": {}, "query": {}}
    for parameter in operation.get("parameters", ()):
        if parameter.get("required"):
            given[parameter["in"]][parameter["name"]] = parameter["example"]
    body = {}
    if (method, path) == ("post", "/v1/models"):  # No example could hold such a file.
        exported = service.http.get(f"/v1/models/{examples.NAME}/download?format=portable")
        body = {"content": exported.content}
    elif content := operation.get("requestBody", {}).get("content"):
        kind, media = next(iter(content.items()))
        written = json.dumps(media["example"]) if "json" in kind else media["example"]
        body = {"content": written, "headers": {"Content-Type": kind}}
    return service.http.request(method, path.format(**given["path"]), params=given["query"], **body)


def test_every_example_works_and_leaves_the_users_own_alone(own):
    assert set_up(own, "iris", "iris") == {}
    model = own.get("/v1/models/iris")
    ids, paths = set_up(own), own.get("/openapi.json")["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    for method, path in [route for route in routes if route not in LAST] + LAST:
        response = send(own, method, path, paths[path][method], ids)
        if (method, path) in REFUSED:
            assert response.json()["code"] == REFUSED[method, path]
            continue
        assert response.is_success, (method, path, response.text)
        if response.status_code == 202:
            own.finish(response.json())
        if (method, path) == ("post", "/v1/keys"):
            ids[examples.KEY_ID] = response.json()["id"]
            with open_context(own.data_dir) as context:
                admin = create_key(context, KeyRequest(scopes=["admin"]))
            own.http.headers["Authorization"] = f"Bearer {admin.key}"
    assert own.get("/v1/models/iris") == model
    assert own.get("/v1/models", name="iris")["total"] == 1
    own.get(f"/v1/datasets/{model['dataset_id']}")
    own.get(f"/v1/jobs/{model['job_id']}")

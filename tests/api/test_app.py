import threading

from fastapi._compat import ModelField
from fastapi.testclient import TestClient

from treefold.api.app import create_app


def test_routes_are_built_before_any_other_thread_can_change_the_warning_filters(
    context, monkeypatch
):
    app, build, builders = create_app(context), ModelField.__post_init__, set()

    def watched(field):
        builders.add(threading.current_thread())
        build(field)

    monkeypatch.setattr(ModelField, "__post_init__", watched)
    with TestClient(app, base_url="http://127.0.0.1") as http:
        assert builders == {http.portal.call(threading.current_thread)}
        builders.clear()
        assert http.post("/v1/searches", json={}).status_code == 422
        assert not builders

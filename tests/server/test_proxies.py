"""The service behind a real nginx, and in front of a real PgBouncer."""

import shutil
from pathlib import Path

import httpx
import pytest

from tests.support.locked import LockedService, bearer, refusal
from tests.support.postgres import shared_postgres
from tests.support.proxies import nginx, pgbouncer
from tests.support.samples import customers
from tests.support.service import Service

pytestmark = pytest.mark.slow


def test_a_plain_proxy_pass_opens_no_door(service):
    with nginx(f"location / {{ proxy_pass {service.url}; }}") as url:
        response = httpx.post(f"{url}/v1/keys", json={"scopes": ["admin"]}, trust_env=False)
    assert refusal(response) == (403, "proxy_needs_key")


def test_the_documented_proxy_serves_pages_and_the_api_under_its_prefix(tmp_path):
    from playwright.sync_api import sync_playwright

    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    location = manual.partition("```nginx\n")[2].partition("```")[0]
    with (
        LockedService(tmp_path) as service,
        nginx(location.replace("http://127.0.0.1:8000", service.url)) as proxy,
        sync_playwright() as playwright,
    ):
        url, failures = f"{proxy}/treefold", []
        listed = httpx.get(
            f"{url}/v1/models/", headers=bearer(service.key), follow_redirects=True, trust_env=False
        )
        assert (listed.status_code, listed.url) == (200, f"{url}/v1/models")

        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("response", lambda each: each.status >= 400 and failures.append(each.url))
        page.goto(f"{url}/ui/datasets")
        page.fill("[name=key]", service.key)
        page.press("[name=key]", "Enter")
        page.wait_for_url(f"{url}/ui/datasets")
        page.set_input_files("[type=file]", Path(__file__).parents[2] / "examples/customers.csv")
        page.click("#train")
        page.click("form button.primary")
        page.click("text=Open the model", timeout=120_000)
        page.wait_for_selector("[data-part][aria-busy=false]")
        assert page.url.startswith(f"{url}/ui/models/")
        page.goto(f"{url}/docs")
        page.wait_for_selector(".opblock")
        assert failures == []


def test_jobs_run_through_a_pooler_in_transaction_mode(tmp_path):
    with (
        pgbouncer(shared_postgres().new_database()) as url,
        Service(tmp_path, database_url=url) as service,
    ):
        dataset = service.upload(customers(200))
        request = {"target": "churn", "algorithm": "cart", "model_name": "pooled"}
        # The driver would prepare a statement at its sixth use.
        for job in [service.submit("trainings", dataset, **request) for _ in range(20)]:
            assert service.finish(job)["attempt"] == 1
        assert service.get("/v1/models")["total"] == 20

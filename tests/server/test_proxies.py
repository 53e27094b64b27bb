"""The service behind a real nginx, and in front of a real PgBouncer."""

import ssl
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.browser.browsers import launch
from tests.dashboard.browser.helpers import press
from tests.support.locked import LockedService, bearer, refusal
from tests.support.postgres import shared_postgres
from tests.support.proxies import nginx, pgbouncer, self_signed
from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def documented_location(service):
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    location = manual.partition("```nginx\n")[2].partition("```")[0]
    return location.replace("http://127.0.0.1:8000", service.url)


def test_a_plain_proxy_pass_opens_no_door(service):
    with nginx(f"location / {{ proxy_pass {service.url}; }}") as url:
        response = httpx.post(f"{url}/v1/keys", json={"scopes": ["admin"]}, trust_env=False)
    assert refusal(response) == (403, "proxy_needs_key")


def test_the_documented_proxy_serves_pages_and_the_api_under_its_prefix(tmp_path):
    with (
        LockedService(tmp_path) as service,
        nginx(documented_location(service)) as proxy,
        sync_playwright() as playwright,
    ):
        url, failures = f"{proxy}/treefold", []
        listed = httpx.get(
            f"{url}/v1/models/", headers=bearer(service.key), follow_redirects=True, trust_env=False
        )
        assert (listed.status_code, listed.url) == (200, f"{url}/v1/models")

        page = launch(playwright, "chromium").new_page()
        page.on("response", lambda each: each.status >= 400 and failures.append(each.url))
        page.goto(f"{url}/ui/datasets")
        page.fill("[name=key]", service.key)
        page.press("[name=key]", "Enter")
        page.wait_for_url(f"{url}/ui/datasets")
        page.wait_for_selector(".drop")
        page.set_input_files("[type=file]", Path(__file__).parents[2] / "examples/customers.csv")
        page.click("#train")
        page.click("form button.primary")
        page.click("text=Open the model", timeout=120_000)
        page.wait_for_selector("[data-part][aria-busy=false]")
        assert page.url.startswith(f"{url}/ui/models/")
        page.goto(f"{url}/docs")
        page.wait_for_selector(".opblock")
        assert failures == []


def test_a_session_behind_tls_is_secure_and_holds_in_another_api_process(tmp_path):
    """The proxy sends the pages to one process and the API's routes to another."""
    certificate, first = self_signed(), LockedService(tmp_path, workers=0)
    with first, Service(tmp_path, workers=0) as second:
        api = documented_location(second).replace("/treefold/ ", "/treefold/v1/ ")
        locations = documented_location(first) + api.replace(f"{second.url}/", f"{second.url}/v1/")
        with nginx(locations, certificate) as proxy, sync_playwright() as playwright:
            page = launch(playwright, "chromium").new_page(ignore_https_errors=True)
            page.goto(f"{proxy}/treefold/ui/datasets")
            expect(page.locator("#command")).to_contain_text("--data-dir DIR")
            page.fill("[name=key]", first.key)
            press(page, "Sign in")
            page.wait_for_selector(".drop")
            [cookie] = page.context.cookies()
            assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
            table = Path(__file__).parents[2] / "examples/customers.csv"
            page.set_input_files("[type=file]", table)
            page.wait_for_url(f"{proxy}/treefold/ui/datasets/ds_*")

            copied = {"Cookie": f"{cookie['name']}={cookie['value']}"}
            trusted = ssl.create_default_context(
                cadata=certificate[certificate.index("-----BEGIN CERT") :]
            )
            with httpx.Client(headers=copied, verify=trusted, trust_env=False) as client:
                assert client.get(f"{proxy}/treefold/v1/datasets").json()["total"] == 1
                assert client.get(f"{second.url}/v1/datasets").is_success
                press(page, "Sign out")
                page.wait_for_selector("[name=key]")
                assert cookie["name"] not in [each["name"] for each in page.context.cookies()]
                eventually(lambda: client.get(f"{second.url}/v1/datasets").status_code == 401, 10)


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

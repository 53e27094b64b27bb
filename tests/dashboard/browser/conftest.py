"""Each test runs in both browsers. A console error, or a request to another address, fails it."""

import secrets

import pytest
from playwright.sync_api import Locator, Page, expect, sync_playwright

from tests.dashboard.browser.browsers import PROGRAMS, launch
from tests.dashboard.browser.helpers import PATIENCE_MS, press
from tests.support.waiting import eventually


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package", params=PROGRAMS)
def browser(request, downloads):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = launch(playwright, request.param, downloads_path=downloads)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    faults, contexts = [], []

    def open_(service, path="/", refusals=(), **options):
        """`refusals` are the statuses that the test asks for, which Chromium logs as errors."""

        def check_message(message):
            is_asked_for = any(f"status of {status}" in message.text for status in refusals)
            if message.type == "error" and not is_asked_for:
                faults.append(message.text)

        def check_request(request):
            if not request.url.removeprefix("blob:").startswith((f"{service.url}/", "data:")):
                faults.append(request.url)

        contexts.append(browser.new_context(base_url=service.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", check_message)
        page.on("request", check_request)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(path)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(autouse=True)
def filling_replaces(monkeypatch):
    """In Firefox, Playwright's `fill` adds to what a number field holds, so clear each first."""
    fill = Locator.fill

    def replace(field, value):
        fill(field, "")
        if value:
            fill(field, value)

    monkeypatch.setattr(Locator, "fill", replace)
    monkeypatch.setattr(Page, "fill", lambda page, at, value: page.locator(at).fill(value))


@pytest.fixture
def download(downloads):
    """Gives the bytes that a link saves. Playwright misses some of Firefox's download events."""

    def download_(page, name):
        earlier = set(downloads.iterdir())
        press(page, name, "link")

        def saved():
            new = set(downloads.iterdir()) - earlier
            is_whole = new and not any(path.suffix in (".part", ".crdownload") for path in new)
            return is_whole and new.pop().read_bytes()

        return eventually(saved, PATIENCE_MS / 1000)

    return download_


@pytest.fixture
def name():
    """For a model of the test's own, since both browsers' runs share the service."""
    return f"m{secrets.token_hex(4)}"

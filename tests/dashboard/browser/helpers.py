"""What a user does on a page."""

import json
import shlex

from playwright.sync_api import expect

PATIENCE_MS = 20_000


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose_file(page, content, name="table.csv"):
    expect(page.locator("main")).to_be_visible()  # Its scripts have run.
    page.set_input_files("[type=file]", {"name": name, "mimeType": "text/csv", "buffer": content})


def curl_body(page):
    expect(page.locator("main")).to_be_visible()
    return json.loads(shlex.split(page.inner_text("#curl"))[-1])


def leave_and_come_back(page):
    press(page, "Jobs", "link")
    page.wait_for_url("**/ui/jobs")
    page.go_back()

"""Following jobs, and using and managing models and webhooks."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update
from standardwebhooks import Webhook

from tests.dashboard.browser.helpers import leave_and_come_back, press
from tests.support.receiver import Receiver
from tests.support.samples import customers
from tests.support.service import Service, open_context
from tests.support.waiting import eventually
from treefold.store import queue
from treefold.store.rows.main import JobRow

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture(scope="module")
def idle(tmp_path_factory, receiver):
    """With no workers, so its jobs stay unfinished."""
    with Service(tmp_path_factory.mktemp("idle"), workers=0, webhook_hosts=receiver.host) as own:
        yield own


def queued_job(service):
    return service.submit("trainings", service.upload(customers(60)), target="churn")


def train(service, name):
    return service.train(
        service.upload(customers(60)), target="churn", algorithm="cart", model_name=name
    )


def test_six_tabs_follow_a_job_which_is_cancelled_and_deleted(open_page, idle):
    job = queued_job(idle)
    page = open_page(idle, f"/ui/jobs/{job['id']}")
    for _ in range(5):
        with page.expect_popup():
            page.evaluate("void open(location.href)")
    tabs = page.context.pages[1:]
    for tab in (page, *tabs):
        tab.bring_to_front()
        expect(tab.get_by_role("status")).to_have_text("Waiting for a free worker")
    page.bring_to_front()
    press(page, "Cancel the job")
    expect(page.locator(".state")).to_have_text("Cancelled")
    tabs[0].bring_to_front()
    expect(tabs[0].locator(".state")).to_have_text("Cancelled")
    for tab in tabs:
        tab.close()
    press(page, "Delete")
    expect(page.locator("h1")).to_have_text("Jobs")
    assert idle.http.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_a_jobs_page_says_when_kernels_compile(open_page, idle):
    page = open_page(idle, f"/ui/jobs/{queued_job(idle)['id']}")
    with open_context(idle.data_dir) as context:
        for is_compiling, said in ((True, "Compiling the algorithms"), (False, "Waiting for")):
            with context.database.begin() as db:
                queue.mark_waiting(db, is_compiling)
            expect(page.get_by_role("status")).to_contain_text(said)


def test_a_jobs_duration_holds_its_earlier_attempts(open_page, service, name):
    job = train(service, name)
    progress = job["progress"] | {"earlier_seconds": 7200}
    with open_context(service.data_dir) as context, context.database.begin() as db:
        db.execute(update(JobRow).filter_by(id=job["id"]).values(progress=progress))
    page = open_page(service, f"/ui/jobs/{job['id']}")
    expect(page.locator("h1 + .hint")).to_contain_text("in 2 h")


def test_a_webhook_is_added_shows_its_delivery_and_is_deleted(open_page, idle, receiver):
    page = open_page(idle, "/ui/webhooks")
    page.get_by_label("URL").fill(receiver.url)
    press(page, "Add the webhook")
    expect(page.locator("#secret")).not_to_be_empty()
    secret, job = page.inner_text("#secret"), queued_job(idle)
    idle.http.post(f"/v1/jobs/{job['id']}/cancel")
    [hook] = idle.get("/v1/webhooks")["items"]
    deliveries = f"/v1/webhooks/{hook['id']}/deliveries"
    eventually(lambda: idle.get(deliveries)["items"][0]["state"] == "delivered")
    assert Webhook(secret).verify(*receiver.requests[-1])["type"] == "job.cancelled"
    press(page, "Done", "link")
    expect(page.get_by_role("row", name="job.cancelled")).to_contain_text("Delivered")
    assert secret not in page.content()
    press(page, "Delete")
    expect(page.get_by_role("heading", name=receiver.url)).to_have_count(0)
    assert idle.get("/v1/webhooks")["total"] == 0


def test_a_new_table_is_uploaded_and_predicted(open_page, service, name, download):
    train(service, name)
    page = open_page(service, f"/ui/models/{name}/use", refusals=[422])
    form = page.locator("[data-call$=batches]")
    press(page, "Predict every row")
    expect(form.locator("select")).to_be_focused()
    for content, role, said in (
        (b"", "alert", "The Datasets page has the settings"),
        (customers(7, seed=1).to_csv(index=False).encode(), "status", "7 rows"),
    ):
        file = {"name": "Juni März.csv", "mimeType": "text/csv", "buffer": content}
        form.locator("[type=file]").set_input_files(file)
        expect(form.get_by_role(role)).to_contain_text(said)
    leave_and_come_back(page)
    expect(form.locator("option:checked")).to_contain_text("Juni März.csv")
    press(page, "Predict every row")
    assert len(download(page, "Download CSV").splitlines()) == 8
    saved = service.http.get(page.url.replace("/ui/", "/v1/") + "/download")
    wanted = f"filename*=UTF-8''Juni-M%C3%A4rz-{name}-1-predictions.csv"
    assert saved.headers["content-disposition"].endswith(wanted)


def test_an_imported_version_is_tagged_promoted_and_rolled_back(open_page, service, name):
    train(service, name)
    portable = service.http.get(f"/v1/models/{name}/download?format=portable").content
    page = open_page(service, "/ui/models", refusals=[422])
    expect(page.locator("#import")).to_be_visible()
    file = {"name": "model.portable", "mimeType": "application/zip"}
    page.set_input_files("[type=file]", file | {"buffer": b"No model"})
    expect(page.get_by_role("alert")).to_be_visible()
    page.set_input_files("[type=file]", file | {"buffer": portable})
    expect(page.locator("h1")).to_have_text(f"{name}@2")

    press(page, "Use and manage", "link")
    page.get_by_label("Tags").fill("team=web\nformula=a=b")
    press(page, "Save")
    expect(page.locator(".heading .badge")).to_have_count(2)
    assert service.get(f"/v1/models/{name}@2")["tags"] == {"team": "web", "formula": "a=b"}
    press(page, "Promote to current")
    press(page, "Roll current back to version 1")
    expect(page.get_by_role("button", name="Promote to current")).to_be_visible()
    assert service.get(f"/v1/models/{name}")["version"] == 1
    moves = page.locator("section", has_text="Where the aliases have pointed").locator("tbody tr")
    expect(moves.locator("td:nth-child(3)")).to_have_text(["1", "2", "1"])
    press(page, "Delete this version")
    expect(page.locator("h1")).to_have_text("Models")
    assert service.get("/v1/models", name=name)["total"] == 1

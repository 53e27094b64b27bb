"""Back and refusals on the forms that use a model, add a webhook and upload a file."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.helpers import choose_file, leave_and_come_back, press
from tests.support.receiver import Receiver
from tests.support.samples import customers
from tests.support.service import Service

pytestmark = pytest.mark.slow


def test_a_models_forms_come_back_as_they_were_left(open_page, service, name):
    dataset = service.upload(customers(60))
    job = service.train(dataset, target="churn", algorithm="cart", model_name=name)
    path = f"/v1/models/{job['model_id']}"
    service.http.patch(path, json={"description": "Old", "tags": {"team": "web"}})
    page = open_page(service, f"/ui/models/{job['model_id']}/use", [422])
    batch = page.locator("[data-call$=batches]")
    batch.locator("[name=dataset_id]").select_option(dataset["id"])
    batch.locator("[name=keep_columns]").fill("agee")
    page.select_option("[name=promote]", "true")
    page.get_by_label("Description").fill("")
    page.get_by_label("Tags").fill("stage=test")
    leave_and_come_back(page)
    expect(page.locator("[name=promote]")).to_have_value("true")

    press(page, "Predict every row")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'age'?")
    expect(batch.locator("[name=keep_columns]")).to_be_focused()
    press(page, "Save")
    expect(page.locator(".heading .badge", has_text="stage=test")).to_be_visible()
    model = service.get(path)
    assert (model["description"], model["tags"]) == ("", {"stage": "test"})


def test_a_webhook_gets_the_events_that_are_ticked_after_back(open_page, tmp_path):
    with Receiver() as receiver, Service(tmp_path, webhook_hosts=receiver.host, workers=0) as own:
        page = open_page(own, "/ui/webhooks", [422])
        page.get_by_label("URL").fill(receiver.url)
        for box in page.locator("[name=events]").all():
            box.uncheck()
        press(page, "Add the webhook")
        expect(page.get_by_role("alert")).to_contain_text("“Events”")
        page.get_by_label("job.failed").check()
        leave_and_come_back(page)
        expect(page.get_by_label("URL")).to_have_value(receiver.url)
        press(page, "Add the webhook")
        expect(page.locator("#secret")).not_to_be_empty()
        [webhook] = own.get("/v1/webhooks")["items"]
        assert webhook["events"] == ["job.failed"]
        page.close()


def test_a_refused_file_marks_the_option_that_settles_it(open_page, service):
    page = open_page(service, "/ui/datasets", [422])
    choose_file(page, b"age,plan\n")
    expect(page.get_by_role("alert")).to_contain_text("set “First row: Data”")
    expect(page.get_by_label("First row")).to_be_focused()

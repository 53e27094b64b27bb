"""The answer on Predict belongs to the row above it, and reads as the model means it."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.helpers import press

pytestmark = pytest.mark.slow


@pytest.fixture
def predict_page(open_page, service):
    def open_(columns, **request):
        dataset = service.upload(pd.DataFrame(columns))
        job = service.train(dataset, target="y", algorithm="cart", holdout=None, **request)
        rows = [dict.fromkeys(job["plan"]["features"])]
        # The first explanation compiles kernels, which may take longer than a page is waited for.
        service.http.post(f"/v1/models/{job['model_id']}/explain", json={"rows": rows})
        return open_page(service, f"/ui/models/{job['model_id']}/predict", [422])

    return open_


def test_a_true_or_false_target_is_answered_for_the_row_shown_after_back(predict_page):
    page = predict_page({"a.b": [1, 2, None] * 10, "y": [True, True, False] * 10})
    figure, field = page.locator("#answer .figure"), page.get_by_label("a.b")
    expect(figure).to_have_text("true")
    field.fill("")
    press(page, "Predict")
    expect(figure).to_have_text("false")
    expect(page.locator("#source")).to_be_hidden()
    press(page, "Monitoring", "link")
    page.wait_for_url("**/monitoring")
    page.go_back()
    expect(figure).to_have_text("false")
    expect(field).to_have_value("")
    expect(page.locator(".pulls th")).to_have_text("a.b = missing")


def test_a_threshold_is_named_and_no_chance_is_rounded_onto_it(predict_page):
    labels = ["bad"] * 49 + ["good"] * 51 + ["good"] * 20
    columns = {"x": [1] * 100 + [2] * 20, "y": labels}
    page = predict_page(columns, threshold=0.4899)
    expect(page.locator("#answer .figure")).to_have_text("bad")
    expect(page.locator("#answer .threshold")).to_have_text(
        "The chance of “bad” is 49%, which reaches this model's threshold of 48.99%."
    )


def test_near_numbers_stay_apart_and_a_refused_value_is_marked(predict_page):
    columns = {"day": ["2024-01-01", "2024-06-01"] * 10, "y": [51.5071, 51.5074] * 10}
    page = predict_page(columns, task="regression")
    expect(page.locator("#answer .figure")).to_have_text("51.5071")
    day = page.get_by_label("day")
    day.fill("2024-06-01")
    expect(page.locator("#answer .figure")).to_have_text("51.5074")
    day.fill("soon")
    expect(page.get_by_role("alert")).to_contain_text("Column 'day': 'soon'")
    expect(day).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#answer .figure")).to_have_count(0)

"""Whole workflows, from page to page."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.helpers import choose_file, curl_body, press
from tests.dashboard.tables import KIND, LARGE, MARKUP, PRICE, SIZE, SMALL, marked_up
from tests.support.locked import LockedService
from tests.support.samples import customers
from tests.support.service import Service

pytestmark = pytest.mark.slow

FIRST_SEARCH_MS = 60_000  # A new service starts a worker, and then runs a whole default search.


def test_from_upload_to_prediction(open_page, tmp_path):
    with Service(tmp_path) as empty:
        page = open_page(empty)
        expect(page.locator("h1")).to_have_text("From a table to a model you understand")
        choose_file(page, marked_up().to_csv(index=False).encode(), "parcels.csv")
        expect(page.locator(".sketch")).to_have_count(8)
        expect(page.locator("#target")).to_have_value(KIND)

        press(page, "Train a model", "link")
        page.get_by_role("checkbox", name=PRICE).check()
        asked = curl_body(page)
        assert (asked["target"], asked["exclude"]) == (KIND, [PRICE])
        press(page, "Start the search")
        expect(page.locator("#leaderboard .chosen")).to_be_visible(timeout=FIRST_SEARCH_MS)
        assert empty.get("/v1/models/parcels")["request"].items() >= asked.items()
        press(page, "max_leaf_nodes", "link")
        expect(page.locator("[aria-sort]")).to_have_text("max_leaf_nodes")

        press(page, "Open the model", "link")
        expect(page.locator(".pair .bars th").first).to_have_text(SIZE)
        press(page, "Trees", "link")
        expect(page.locator("#drawing")).to_contain_text("<mark")
        press(page, "Predict", "link")
        for size, expected in (("95", LARGE), ("5", SMALL)):
            page.get_by_label(SIZE).fill(size)
            press(page, "Predict")
            expect(page.locator("#answer .figure")).to_have_text(expected)
            expect(page.locator(".pulls th").first).to_have_text(f"{SIZE} = {size}")
        assert page.locator("mark").count() == 0
        page.close()


def test_the_threshold_slider_the_effects_and_an_interval(open_page, service):
    dataset, fields = service.upload(customers()), {"params": {"n_estimators": 20}}
    costly = service.train(dataset, target="churn", costs={"false_negative": 5}, **fields)
    page = open_page(service, f"/ui/models/{costly['model_id']}")
    expect(page.locator("#effects .plot")).to_have_count(5)
    page.get_by_label("Try a threshold").press("Home")
    expect(page.locator("[data-figure=threshold]")).to_have_text("0")
    expect(page.locator("[data-figure=recall]")).to_have_text("1.000")

    spend = service.train(dataset, target="spend", **fields)
    page = open_page(service, f"/ui/models/{spend['model_id']}/predict")
    expect(page.locator("#answer .interval")).to_contain_text("90% interval")
    page.select_option("#level", "0.5")
    expect(page.locator("#answer .interval")).to_contain_text("50% interval")


def test_parameters_refusals_and_cancelling(open_page, service):
    dataset = service.upload(marked_up(5_000))
    page = open_page(service, f"/ui/datasets/{dataset['id']}/train", refusals=[422])
    page.get_by_label("Column to predict").select_option(PRICE)
    page.check("[name=algorithm][value=random_forest]")
    page.get_by_text("Parameters", exact=True).click()
    for name, typed in (
        ("max_features", "1, 1.0"),
        ("min_samples_leaf", "1..30"),
        ("max_depth", "0"),
    ):
        page.fill(f"[data-key={name}]", typed)
    press(page, "Start the search")
    expect(page.get_by_role("alert")).to_contain_text("max_depth must be")
    page.fill("[data-key=max_depth]", "none")
    page.fill("[data-key=n_estimators]", "500")
    press(page, "Start the search")
    expect(page.locator("#progress .figure")).to_contain_text("%")
    press(page, "Cancel the job")
    expect(page.locator(".state")).to_have_text("Cancelled")
    grid = service.get(page.url.replace("/ui/", "/v1/"))["plan"]["grid"]
    assert json.dumps(grid["max_features"]) == "[1, 1.0]"


def test_a_column_of_a_wide_table_is_found_by_name(open_page, service):
    lines = [[f"c{n}" for n in range(60)], ["1"] * 60, ["2"] * 60]
    wide = service.upload("\n".join(map(",".join, lines)).encode())
    page = open_page(service, f"/ui/datasets/{wide['id']}/train")
    expect(page.locator(".chips label:visible")).to_have_count(48)
    page.get_by_label("Find a column").fill("C55")
    page.locator(".chips label:visible").click()
    assert curl_body(page)["exclude"] == ["c55"]


def test_a_model_is_explored_promoted_and_used_on_a_phone(open_page, service, download, name):
    dataset = service.upload(marked_up(), name=MARKUP * 5)
    for _ in range(2):
        job = service.train(dataset, target=PRICE, algorithm="cart", model_name=name)
    phone = {"viewport": {"width": 360, "height": 740}}
    page = open_page(service, f"/ui/models/{name}@2/tree", **phone)
    page.locator("#drawing a").first.press("Enter")
    expect(page.locator(".trail li")).to_have_count(3)
    press(page, "Promote to current")
    expect(page.locator("h1 .badge")).to_have_text("current")
    assert service.get(f"/v1/models/{name}")["version"] == 2
    press(page, "Use and manage", "link")
    assert len(download(page, "ONNX")) > 1_000
    page.locator("[data-call$=batches] select").select_option(dataset["id"])
    press(page, "Predict every row")
    assert len(download(page, "Download CSV").splitlines()) == 201

    paths = ["/", f"/ui/jobs/{job['id']}"]
    paths += [f"/ui/datasets/{dataset['id']}{tab}" for tab in ("", "/rows", "/reading", "/train")]
    paths += [f"/ui/models/{name}{tab}" for tab in ("", "/tree", "/predict", "/use")]
    for path in paths:
        page.goto(path)
        expect(page.locator(".waiting")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_signing_in_and_running_an_example(open_page, tmp_path):
    with LockedService(tmp_path) as locked:
        page = open_page(locked, "/docs")
        page.get_by_label("API key").fill(locked.make_key("read", "write", "predict").key)
        press(page, "Sign in")
        press(page, "Set up the examples")
        expect(page.get_by_text("The examples act on this service")).to_be_visible(
            timeout=FIRST_SEARCH_MS
        )
        route = page.locator(".opblock", has_text="/v1/trainings")
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Execute").click()
        expect(route.locator(".live-responses-table tbody .response-col_status")).to_have_text(
            "202"
        )

        press(page, "Sign out")
        page.get_by_label("API key").fill(locked.make_key("read").key)
        press(page, "Sign in")
        expect(page.get_by_text("Your key can look but not upload")).to_be_visible()
        page.close()

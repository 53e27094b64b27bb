"""What only a browser can tell: whether names and scores are in sight, and charts true to scale."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.helpers import press
from tests.dashboard.tables import ANSWERS, PRICES, RECOMMENDS, STAFF, YES, survey
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 360, "height": 740}}

# Texts that their own box cuts. Cells of data may be cut, and have a tooltip.
CUT_TEXTS = """() => [...document.querySelectorAll("main :is(h1, h2, h3, th, span, p, li)")]
  .filter((each) => each.clientWidth > 1 && each.scrollWidth > each.clientWidth + 1)
  .filter((each) => getComputedStyle(each).overflowX !== "visible")
  .map((each) => each.textContent)"""
# Scores and tabs that reach past their card, or past the screen.
OUT_OF_SIGHT = """() => [...document.querySelectorAll(".number b, .figure, .bars .number, .tabs a")]
  .filter((each) => each.getBoundingClientRect().right
    > Math.min(innerWidth, (each.closest(".card") ?? document.body).getBoundingClientRect().right))
  .map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def job(service):
    dataset = service.upload(survey(), name=RECOMMENDS)
    return service.search(
        dataset,
        target=RECOMMENDS,
        positive_class=YES,
        algorithm="cart",
        grid={"max_depth": [2, 3], "min_samples_leaf": [1, 9]},
        scoring="balanced_accuracy",
        model_name="customer_satisfaction_survey_autumn_wave",
    )


def test_names_and_scores_are_in_sight_on_a_phone(open_page, service, job):
    dataset, model = f"/ui/datasets/{job['dataset_id']}", f"/ui/models/{job['model_id']}"
    page = open_page(service, "/ui/jobs", **PHONE)
    for path, name in (
        ("/", RECOMMENDS),
        (f"/ui/jobs/{job['id']}", RECOMMENDS),
        *((dataset + tab, PRICES) for tab in ("", "/rows", "/reading", "/train")),
        *((model + tab, STAFF) for tab in ("", "/predict")),
        (f"{model}/use", RECOMMENDS),
    ):
        page.goto(path)
        expect(page.locator(".waiting")).to_have_count(0)
        expect(page.locator("main")).to_contain_text(name)
        assert page.evaluate(CUT_TEXTS) == page.evaluate(OUT_OF_SIGHT) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_what_cannot_wrap_has_a_tooltip(open_page, service, job):
    page = open_page(service, f"/ui/datasets/{job['dataset_id']}/rows")
    cell = page.get_by_role("cell", name=ANSWERS[0]).first
    cell.hover()
    expect(cell).to_have_attribute("title", ANSWERS[0])
    press(page, "Columns", "link")
    page.locator("#target").hover()
    expect(page.locator("#target")).to_have_attribute("title", RECOMMENDS)


def test_a_weak_column_looks_weak(open_page, service):
    asked = {"features": [STAFF, PRICES], "params": {"n_estimators": 10}}
    trained = service.train(service.upload(survey(1_000)), target=RECOMMENDS, **asked)
    page = open_page(service, f"/ui/models/{trained['model_id']}")
    spreads = []
    for name in (STAFF, PRICES):
        plot = page.locator("#effects .plot", has_text=name)
        expect(plot.locator(".named p")).to_have_text(sorted(ANSWERS))
        first, second = (dot.bounding_box()["x"] for dot in plot.locator("circle").all())
        spreads.append(abs(first - second))
    assert spreads[0] > 100 and spreads[0] > 5 * spreads[1]


def test_the_slider_shows_each_thresholds_figures(open_page, service, job):
    points = service.get(f"/v1/models/{job['model_id']}/report")["thresholds"]
    page = open_page(service, f"/ui/models/{job['model_id']}")
    slider, start = page.get_by_label("Try a threshold"), 0.5
    expect(page.locator("[data-figure=threshold]")).to_have_text(f"{start}")
    for key, threshold in (("ArrowRight", 0.51), ("Home", 0), ("End", 1)):
        slider.press(key)
        [point] = (each for each in points if each["threshold"] == threshold)
        for name in ("threshold", "cost", "false_negatives", "false_positives"):
            expect(page.locator(f"[data-figure={name}]")).to_have_text(f"{point[name]:g}")
        expect(slider).to_have_attribute("aria-valuetext", f"{threshold}")


def test_monitoring_from_no_rows_to_drift_and_live_scores(open_page, service, job):
    model = f"/v1/models/{job['model_id']}"
    page = open_page(service, f"/ui/models/{job['model_id']}/monitoring", **PHONE)
    expect(page.locator(".empty h2")).to_have_text("No predictions in this period")

    rows = survey(seed=1).assign(income=lambda table: table["income"] + 40)
    ids = [str(number) for number in rows.index]
    body = {"rows": json.loads(rows.to_json(orient="records")), "ids": ids}
    service.http.post(f"{model}/predict", json=body).raise_for_status()
    eventually(lambda: service.get(f"{model}/monitoring")["outcomes"]["n_answers"] == 300)
    outcomes = {"ids": ids, "values": rows[RECOMMENDS].tolist()}
    service.http.post(f"{model}/outcomes", json=outcomes).raise_for_status()
    eventually(lambda: service.get(f"{model}/monitoring")["n_rows"] == 300)
    live = service.get(f"{model}/monitoring")["outcomes"]["metrics"]["balanced_accuracy"]

    page.get_by_label("Period").press("ArrowUp")
    expect(page.locator(".figure")).to_have_text("300")
    expect(page.get_by_label("Period")).to_have_value("7")
    expect(page.get_by_label("Period")).to_be_focused()
    expect(page.locator(".chosen b")).to_have_text(f"{live:.3f}")
    expect(page.locator("th", has_text="income")).to_contain_text("Major drift")
    assert page.locator(".area path").bounding_box()["height"] > 100
    assert page.evaluate(CUT_TEXTS) == page.evaluate(OUT_OF_SIGHT) == []

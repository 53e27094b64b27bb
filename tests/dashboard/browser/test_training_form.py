"""The training form sends what it shows."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.helpers import curl_body, press
from tests.support.samples import customers

pytestmark = pytest.mark.slow

QUESTION = "How satisfied were you with the service that you received during your last visit: "
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def dataset(service):
    table = customers(120).assign(shop=[f"s{n % 12}" for n in range(120)], visits=[1, 2, 3] * 40)
    return service.upload(table)


@pytest.fixture
def form(open_page, service, dataset):
    def open_(query="target=churn", **options):
        return open_page(service, f"/ui/datasets/{dataset['id']}/train?{query}", [422], **options)

    return open_


def start(page, service, button="Start the search"):
    """The job, once it has succeeded, with the request that the service got."""
    press(page, button)
    page.wait_for_url("**/ui/jobs/*")
    job = service.finish({"id": page.url.rpartition("/")[2]})
    expect(page.get_by_role("link", name="Train another")).to_be_visible()
    return job | {"request": service.get(f"/v1/models/{job['model_id']}")["request"]}


def unfold(page, section):
    page.get_by_text(section, exact=True).click()


def test_train_another_repeats_every_field(open_page, service, dataset):
    first = service.search(
        dataset,
        target="churn",
        features=["income", "age", "plan"],
        categorical=["age"],
        algorithm="gradient_boosting",
        params={"n_estimators": 5, "loss": "log_loss", "monotonic_cst": {"income": -1}},
        grid={"max_features": [0.5, 1.0], "max_depth": {"start": 1, "stop": 4, "step": 2}},
        cv={"kind": "group", "column": "shop", "folds": 2},
        holdout={"fraction": 0.29, "kind": "group", "by": "shop"},
        scoring="neg_log_loss",
        weight="visits",
        costs={"false_negative": 5, "false_positive": 2},
        select="one_standard_error",
        seed=7,
    )
    asked = service.get(f"/v1/models/{first['model_id']}")["request"]
    page = open_page(service, f"/ui/jobs/{first['id']}")
    press(page, "Train another", "link")
    expect(page.locator("[data-key=max_depth]")).to_have_value("1..3 by 2")
    expect(page.get_by_label("Cost of a false alarm")).to_have_value("2")
    expect(page.get_by_label("Score by")).to_have_value("neg_log_loss")
    expect(page.get_by_role("checkbox", name="region")).to_be_checked()
    expect(page.locator("#rest")).to_contain_text('select: "one_standard_error"')
    assert json.dumps(curl_body(page)) == json.dumps(asked)
    second = start(page, service)
    assert json.dumps(second["request"]) == json.dumps(asked)
    assert second["result"]["holdout"] == first["result"]["holdout"]

    page.go_back()
    page.get_by_label("Fixed threshold").fill("0.3")
    press(page, "Remove select")
    changed = {name: value for name, value in asked.items() if name not in ("costs", "select")}
    assert curl_body(page) == changed | {"threshold": 0.3}


@pytest.mark.parametrize(
    ("kind", "asked", "ticked"),
    [
        ("searches", {"threshold": 0.3}, "auto"),
        ("trainings", {"params": {"max_features": 1.0}, "holdout": None}, "random_forest"),
    ],
)
def test_train_another_shows_a_default_algorithm(form, service, dataset, kind, asked, ticked):
    job = service.submit(kind, dataset, target="churn", **asked)
    service.http.post(f"/v1/jobs/{job['id']}/cancel")
    page = form(f"like={job['id']}")
    expect(page.locator("[name=algorithm]:checked")).to_have_value(ticked)
    expect(page.locator("#curl")).to_contain_text(f"/v1/{kind}")
    assert curl_body(page) == {"dataset_id": dataset["id"], "target": "churn", **asked}


def test_a_group_column_splits_by_group_and_back_shows_the_same_request(form, service):
    page = form()
    page.get_by_label("Train once").check()
    page.check("[name=algorithm][value=cart]")
    unfold(page, "Scoring and validation")
    page.get_by_label("Group or time column").select_option("shop")
    expect(page.locator("#split")).to_contain_text("Rows with the same “shop” stay on one side")
    unfold(page, "Parameters")
    page.fill("[data-key=max_depth]", "3")
    call = page.inner_text("#curl")
    job = start(page, service, "Start training")
    assert (job["plan"]["holdout"]["kind"], job["plan"]["cv"]["kind"]) == ("group", "group")

    page.go_back()
    expect(page.get_by_label("Train once")).to_be_checked()
    expect(page.locator("[name=algorithm]:checked")).to_have_value("cart")
    expect(page.locator("[data-key=max_depth]")).to_have_value("3")
    expect(page.locator("#curl")).to_have_text(call)
    assert start(page, service, "Start training")["request"] == job["request"]


def test_listed_features_and_several_grids_follow_the_controls(form, service, dataset):
    grids = [{"algorithm": ["cart"], "max_depth": [1, 2]}, {"algorithm": ["c45"]}]
    job = service.search(dataset, target="churn", exclude=["spend"], grid=grids)
    page = form(f"like={job['id']}")
    expect(page.locator("[name=algorithm]:checked")).to_have_count(2)
    page.get_by_label("Use every unticked column").check()
    page.get_by_role("checkbox", name="shop").check()
    page.get_by_label("Column to predict").select_option("plan")
    press(page, "Remove grid")
    assert curl_body(page) == {
        "dataset_id": dataset["id"],
        "target": "plan",
        "features": ["age", "income", "region", "visits"],
        "algorithm": ["cart", "c45"],
    }
    expect(page.get_by_role("checkbox", name="churn")).to_be_checked()


def test_parameters_are_read_as_people_write_them(form):
    page = form()
    page.check("[name=algorithm][value=random_forest]")
    unfold(page, "Parameters")
    for name, typed, sent in (
        ("n_estimators", "1,500", '"n_estimators": 1500'),
        ("n_estimators", "500, 1,000", '"n_estimators": [500, 1000]'),
        ("max_depth", "1..5, none", '"max_depth": [1, 2, 3, 4, 5, null]'),
        ("max_depth", "2,4,8", '"max_depth": [2, 4, 8]'),
        ("bootstrap", "True", '"bootstrap": true'),
        ("max_features", ".6..1 by .2, 'sqrt', 1", '"max_features": [0.6, 0.8, 1.0, "sqrt", 1]'),
        ("class_weight", "{'a, b': 2}, None", '"class_weight": [{"a, b": 2}, null]'),
        ("max_depth", "50,100", "# max_depth: Is 50,100 one value or two?"),
    ):
        page.fill(f"[data-key={name}]", typed)
        expect(page.locator("#curl")).to_contain_text(sent)
    press(page, "Start the search")
    expect(page.locator("[data-key=max_depth]")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("one value or two")

    page.fill("[data-key=max_depth]", "4")
    page.get_by_label("Train once").check()
    expect(page.locator("#curl")).to_contain_text("Training once takes one value")
    page.get_by_label("Search for the best settings").check()
    assert curl_body(page)["grid"]["n_estimators"] == [500, 1000]


def test_a_refusal_is_shown_at_its_control_in_the_forms_words(form):
    page = form(viewport=PHONE)
    unfold(page, "Scoring and validation")
    page.get_by_label("How to split the rows").select_option("group")
    unfold(page, "Scoring and validation")
    press(page, "Start the search")
    column = page.get_by_label("Group or time column")
    expect(page.get_by_role("alert")).to_have_text(
        "“How to split the rows: By group” needs “Group or time column”."
    )
    expect(column).to_be_focused()
    expect(column).to_have_attribute("aria-invalid", "true")
    assert 0 < column.bounding_box()["y"] < PHONE["height"]

    column.select_option("shop")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.check("[name=algorithm][value=cart]")
    unfold(page, "Parameters")
    page.fill("[data-key=max_depth]", "1..9999999")
    press(page, "Start the search")
    expect(page.get_by_role("alert")).to_contain_text("Set “Most candidates to try” to try")
    expect(page.get_by_label("Most candidates to try")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_target_keeps_the_focus_and_lasts_across_tabs(open_page, service, dataset):
    page = open_page(service, f"/ui/datasets/{dataset['id']}?target=age")
    target = page.get_by_label("Column to predict")
    expect(target).to_be_visible()
    target.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".sketch").first).to_contain_text("income")
    expect(target).to_be_focused()
    for tab in ("Rows", "Train"):
        press(page, tab, "link")
    expect(page.locator("#curl")).to_contain_text('"target": "income"')
    target.select_option("plan")
    press(page, "Columns", "link")
    expect(page.locator(".sketch").first).to_contain_text("plan")
    expect(target).to_have_value("plan")
    page.go_back()
    expect(page.locator("#curl")).to_contain_text('"target": "plan"')


def test_long_names_are_told_apart_on_a_phone(open_page, service):
    names = {"age": f"{QUESTION}speed", "plan": f"{QUESTION}price", "churn": f"{QUESTION}all"}
    survey = service.upload(customers(60).rename(columns=names))
    page = open_page(service, f"/ui/datasets/{survey['id']}/train", viewport=PHONE)
    expect(page.locator("#whole-target")).to_contain_text(names["churn"])
    chip = page.locator(".chips span", has_text=names["plan"])
    assert chip.evaluate("name => name.scrollWidth <= name.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

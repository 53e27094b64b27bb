"""Pages as the server sends them. test_browser.py has what their scripts do."""

import pytest
from bs4 import BeautifulSoup

from tests.dashboard.tables import COLOUR, KIND, LARGE, MARKUP, NOISE, PRICE, SIZE, marked_up
from tests.support.samples import customers

DATASET_TABS = ("", "/rows", "/reading", "/train")
MODEL_TABS = ("", "/tree", "/predict", "/use")


def visit(service, path, status=200):
    """The page with its later parts in place, checked for all that every page must hold to."""
    response = service.http.get(path, headers={"Accept": "text/html"})
    assert response.status_code == status, response.text
    assert "default-src 'self'" in response.headers["content-security-policy"]
    page = BeautifulSoup(response.text, "html.parser")
    for part in page.select("[data-part]"):
        part.replace_with(visit(service, part["data-part"]))
    assert not page.select("mark, [onclick], [style], style, script:not([src])")
    links = [each.get("src") or each["href"] for each in page.select("[src], [href]")]
    assert all(link[0] in "/?#" and not link.startswith("//") for link in links)
    return page


def texts(page, selector):
    return [" ".join(each.text.split()) for each in page.select(selector)]


def start(service, path, **body):
    job = service.http.post(path, json=body).raise_for_status().json()
    return service.get(f"/v1/jobs/{job['id']}", wait=500)


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(marked_up(), name=MARKUP)


@pytest.fixture(scope="module")
def search(service, dataset):
    grid = {"max_depth": [1, 10, 2, None], "min_samples_leaf": [1, 90]}
    return service.search(dataset, target=KIND, algorithm="cart", grid=grid, model_name="pages")


def test_users_text_stays_text_on_every_page(service, dataset, search):
    paths = ["/", "/ui/datasets", "/ui/jobs", "/ui/models", f"/ui/jobs/{search['id']}"]
    paths += [f"/ui/datasets/{dataset['id']}{tab}" for tab in DATASET_TABS]
    paths += [f"/ui/models/pages{tab}" for tab in MODEL_TABS]
    for path in paths:
        assert MARKUP in visit(service, path).text, path
    assert LARGE in texts(visit(service, "/ui/models/pages"), ".plot .legend li, .matrix th")


def test_histograms_are_split_by_the_likely_target(service, dataset):
    page = visit(service, f"/ui/datasets/{dataset['id']}?target=member")
    assert sorted(texts(page, ".legend li:not(.hint)")) == ["No", "Yes"]
    assert texts(page, ".sketch h2")[0] == "member" and len(page.select(".sketch")) == 8
    assert texts(visit(service, f"/ui/datasets/{dataset['id']}?find=SIZ"), ".sketch h2") == [SIZE]
    fresh = service.upload(b"class,a,b\nx,1,2\ny,2,3\nx,3,5\n")
    assert texts(visit(service, f"/ui/datasets/{fresh['id']}"), "#target [selected]") == ["class"]


def test_a_wide_table_is_shown_a_page_at_a_time(service):
    lines = [[f"c{n}" for n in range(60)], ["1"] * 60, ["2"] * 60]
    wide = service.upload("\n".join(map(",".join, lines)).encode())
    first = visit(service, f"/ui/datasets/{wide['id']}")
    second = visit(service, f"/ui/datasets/{wide['id']}{first.select_one('#next')['href']}")
    assert sorted(texts(first, ".sketch h2") + texts(second, ".sketch h2")) == sorted(lines[0])


def test_the_leaderboard_sorts_and_the_heat_map_crosses(service, search):
    page = visit(service, f"/ui/jobs/{search['id']}?sort=max_depth&descending=1")
    assert texts(page, "#leaderboard tbody td:nth-child(5)")[::2] == ["none", "10", "2", "1"]
    assert len(page.select("#leaderboard .chosen")) == len(page.select(".heat .best")) == 1
    assert texts(page, ".heat [scope=col]") == ["1", "2", "10", "none"]
    assert [each["class"][0] for each in page.select(".heat tbody td")] == 4 * ["shade9"] + 4 * [
        "shade0"
    ]
    assert texts(page, ".plot h3") == ["max_depth", "min_samples_leaf"]


def test_the_score_stands_beside_the_baseline(service, search):
    page, result = visit(service, "/ui/models/pages"), search["result"]
    expected = [f"{result[rows]['accuracy']:.3f}" for rows in ("holdout", "baseline")]
    assert texts(page, ".verdict .number")[:2] == expected
    counts = [str(n) for line in result["confusion_matrix"]["counts"] for n in line]
    assert texts(page, ".matrix tbody td") == counts
    assert texts(page, ".pair .bars th")[0] == SIZE


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"target": PRICE, "scoring": "neg_mean_absolute_error"}, "Predicted against actual"),
        ({"target": [PRICE, SIZE], "algorithm": "extra_trees"}, f"Target: {SIZE}"),
        ({"target": [KIND, COLOUR], "algorithm": "voting_forest"}, f"Target: {COLOUR}"),
        ({"target": KIND, "algorithm": "id3", "holdout": None}, "Not measured"),
        ({"target": "code", "algorithm": "c45"}, "classes are too many to draw"),
        ({"target": "member", "tune_threshold": True}, "predicted from a probability of"),
        ({"target": NOISE, "algorithm": "cart"}, "no better than the baseline"),
        ({"target": KIND, "algorithm": "cart", "params": {"ccp_alpha": 9.0}}, "1 tree with 1 leaf"),
    ],
)
def test_every_kind_of_model_is_shown(service, dataset, asked, expected):
    job = service.train(dataset, model_name="pages-kinds", **asked)
    visit(service, f"/ui/jobs/{job['id']}")
    pages = [visit(service, f"/ui/models/{job['model_id']}{tab}") for tab in MODEL_TABS]
    assert expected in pages[0].text and pages[1].select("[data-node]")


def test_every_kind_of_job_is_shown_even_without_its_dataset(service, search):
    rows = service.upload(marked_up(300))
    trained = service.train(
        rows, target=KIND, algorithm="cart", holdout=None, model_name="pages-gone"
    )
    jobs = {
        "Download CSV": start(service, "/v1/models/pages/batches", dataset_id=rows["id"]),
        "All scores": start(service, "/v1/models/pages/evaluations", dataset_id=rows["id"]),
        "all_rows_seen": start(service, "/v1/models/pages-gone/evaluations", dataset_id=rows["id"]),
        "Open the model": trained,
        "was cancelled": service.submit(
            "searches", rows, target=PRICE, params={"n_estimators": 9999}
        ),
    }
    live = jobs["was cancelled"]["id"]
    assert visit(service, f"/ui/jobs/{live}").select("#progress")
    assert visit(service, "/ui/jobs").select("[data-live]")
    service.http.post(f"/v1/jobs/{live}/cancel").raise_for_status()
    service.http.delete(f"/v1/datasets/{rows['id']}").raise_for_status()
    for expected, job in jobs.items():
        page = visit(service, f"/ui/jobs/{job['id']}").text
        assert expected in page and "a deleted dataset" in page
    for tab in MODEL_TABS:
        assert "a deleted dataset" in visit(service, f"/ui/models/pages-gone{tab}").text


@pytest.mark.parametrize(("sample", "n_rows"), [("iris", "150 rows"), ("moons", "1,000 rows")])
def test_samples(service, sample, n_rows):
    location = service.http.post(f"/ui/samples/{sample}").headers["location"]
    assert n_rows in visit(service, location).text


@pytest.mark.parametrize(
    ("path", "status", "expected"),
    [
        ("/ui/nowhere", 404, "no page"),
        ("/ui/models/<mark>", 404, "<mark>"),
        ("/ui/jobs?state=runing", 422, "Did you mean 'running'?"),
        ("/ui/datasets?offset=-1", 422, "offset"),
    ],
)
def test_an_error_is_a_page_for_people_and_a_problem_for_scripts(service, path, status, expected):
    assert expected in visit(service, path, status).text
    assert expected in service.http.get(path).json()["detail"]


def test_the_reference_and_its_files_come_from_the_service(service):
    files = visit(service, "/docs").select("script[src], link[href]")
    assert all(service.http.get(each.get("src") or each["href"]).is_success for each in files)
    assert service.http.get("/redoc").status_code == 404


def test_other_scores_stand_beside_the_headline(service):
    table = customers()
    dataset = service.upload(table.assign(**{MARKUP: table["churn"]}))
    job = service.train(dataset, target="churn", algorithm="cart")
    for path in (f"/ui/jobs/{job['id']}", f"/ui/models/{job['model_id']}"):
        [line] = texts(visit(service, path), ".verdict .other-score")
        assert line.startswith("Without ") and "<mark" in line

"""What the pages of a search and its model say, beyond the figures themselves."""

import pytest

from tests.dashboard.tables import NO, RECOMMENDS, STAFF, YES, survey
from tests.dashboard.test_pages import texts, visit


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(survey())


@pytest.fixture(scope="module")
def search(service, dataset):
    grid = [
        {"algorithm": ["cart"], "max_depth": [1, 3]},
        {"algorithm": ["random_forest"], "max_depth": [2, 4], "n_estimators": [5]},
    ]
    cv = {"kind": "group", "column": "store", "folds": 2}
    return service.search(dataset, target=RECOMMENDS, grid=grid, cv=cv, model_name="results")


def test_a_score_comes_with_its_algorithm_and_split(service, search):
    name = {"cart": "Decision tree", "random_forest": "Random forest"}[
        search["result"]["algorithm"]
    ]
    origin = f"{name} · split grouped by store"
    assert texts(visit(service, f"/ui/jobs/{search['id']}"), ".origin") == [origin]
    for path, key in (("/ui/jobs", search["id"]), ("/ui/models?name=results", search["model_id"])):
        [line] = texts(visit(service, path), f"a[href$='{key}'] ~ small")
        assert origin in line


def test_each_algorithm_has_curves_of_its_own(service, search):
    curves = service.get("/v1/models/results/report")["validation_curves"]
    assert {
        (each["algorithm"], each["parameter"]): [point["value"] for point in each["points"]]
        for each in curves
    } == {
        (None, "algorithm"): ["cart", "random_forest"],
        ("cart", "max_depth"): [1, 3],
        ("random_forest", "max_depth"): [2, 4],
    }
    page = visit(service, f"/ui/jobs/{search['id']}")
    assert sorted(texts(page, "#curves .plot:has(path) figcaption")) == [
        "max_depth Decision tree",
        "max_depth Random forest",
    ]


def test_dropped_candidates_have_no_rank(service):
    # Only deep trees find a checkerboard, so the shallow boosters fall far behind.
    lines = [f"{n % 20},{n // 20},{(n % 20 // 5 + n // 100) % 2}" for n in range(400)]
    dataset = service.upload("\n".join(["x,y,z", *lines]).encode())
    job = service.search(
        dataset,
        target="z",
        algorithm="auto",
        params={"n_estimators": 40},
        cv={"kind": "kfold", "folds": 3},
    )
    means = [each["mean"] for each in service.get(f"/v1/jobs/{job['id']}/candidates")["items"]]
    assert None in means
    page = visit(service, f"/ui/jobs/{job['id']}")
    ranks, scores = (texts(page, f"#leaderboard td:nth-child({n})") for n in (1, 2))
    assert [each == "–" for each in ranks] == [each is None for each in means]
    assert [each == "Dropped" for each in scores] == [each is None for each in means]


def test_a_tree_tells_of_missing_values_its_threshold_and_whole_names(service, dataset):
    asked = {"algorithm": "cart", "features": [STAFF, "income"], "params": {"max_depth": 2}}
    job = service.train(dataset, target=RECOMMENDS, threshold=0.2, positive_class=YES, **asked)
    nodes = service.get(f"/v1/models/{job['model_id']}/tree")["nodes"][1:]
    for node in (each for each in nodes if each["condition"]["feature"] == "income"):
        page = visit(service, f"/ui/models/{job['model_id']}/tree?node={node['id']}")
        ending = " or missing" if node["condition"]["missing_share"] else ""
        assert texts(page, ".trail li")[-1] == node["condition"]["text"] + ending
    page = visit(service, f"/ui/models/{job['model_id']}/tree")
    assert f"predicts “{YES}” from a probability of 20%" in texts(page, "main > .notice")[0]
    drawn = " ".join(texts(page, "#drawing text"))
    assert all(each in drawn for each in (nodes[0]["condition"]["text"], RECOMMENDS, YES, NO))
    assert any(each["condition"]["feature"] == "income" for each in nodes)

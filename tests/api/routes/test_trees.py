import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import customers

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ["<b>R&D</b>", '"x" &amp; \\N', "it's", "two\nli\x01nes"]
SHOWN = ["<b>R&D</b>", '"x" &amp; \\N', "it's", "two\\nli\\x01nes"]


@pytest.fixture(scope="module")
def forest(service):
    request = {"target": "spend", "params": {"n_estimators": 3}}
    return service.train(service.upload(customers(1500)), **request)["model_id"]


@pytest.fixture(scope="module")
def awkward(service):
    table = pd.DataFrame({"a<b": AWKWARD * 5, "&y": ["</svg>", "no", "no", "no"] * 5})
    return service.train(service.upload(table), target="&y", algorithm="id3", holdout=None)[
        "model_id"
    ]


def text_of(service, model, media_type, **options):
    response = service.http.get(f"/v1/models/{model}/tree", params=options)
    assert response.headers["content-type"].startswith(media_type), response.text
    return response.text


def test_any_part_of_any_member_agrees_with_the_whole(service, forest):
    url = f"/v1/models/{forest}/tree"
    whole = service.get(url, member=2, max_depth=500)
    nodes = whole["nodes"]
    assert (len(nodes), nodes[-1]["depth"], whole["n_members"]) == (
        whole["n_nodes"],
        whole["depth"],
        3,
    )
    assert nodes != service.get(url, max_depth=500)["nodes"]
    for node in nodes:
        if children := [nodes[child] for child in node["children"]]:
            values, weights = zip(
                *((each["prediction"], each["weight"]) for each in children), strict=True
            )
            assert node["prediction"] == pytest.approx(np.average(values, weights=weights))

    part = service.get(url, member=2, node=4, max_depth=2)
    assert part["path"] == [nodes[1]["condition"], nodes[4]["condition"]]
    assert [node["depth"] for node in part["nodes"]] == [2, 3, 3, 4, 4, 4, 4]
    for node in part["nodes"]:
        assert node["prediction"] == pytest.approx(nodes[node["id"]]["prediction"])
        assert node["condition"] == nodes[node["id"]]["condition"]
    top = service.get(url, member=2, max_depth=3)["nodes"]
    assert len(top) + sum(node["n_hidden"] for node in top) == len(nodes)


def test_a_large_tree_is_drawn_to_a_depth_that_reads_well(service, forest):
    picture = ElementTree.fromstring(text_of(service, forest, "image/svg+xml", format="svg"))
    assert 31 <= len(picture.findall(f"{SVG}g")) <= 100
    assert "more nodes" in "".join(picture.itertext())


def test_rules_keep_only_the_tightest_conditions(service):
    table = pd.DataFrame({"x": [1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4]})
    table["y"] = table["x"].map({1: "a", 2: "b", 3: "c", 4: "d"})
    model = service.train(service.upload(table), target="y", algorithm="cart", holdout=None)[
        "model_id"
    ]
    assert text_of(service, model, "text/plain", format="rules").splitlines() == [
        "IF x <= 1.5 THEN y = a (100.0%)  [node 5, n = 1]",
        "IF x <= 2.5 AND x > 1.5 THEN y = b (100.0%)  [node 6, n = 2]",
        "IF x <= 3.5 AND x > 2.5 THEN y = c (100.0%)  [node 4, n = 4]",
        "IF (x > 3.5 or missing) THEN y = d (100.0%)  [node 2, n = 8]",
    ]
    assert text_of(service, model, "text/plain", format="rules", max_depth=0) == (
        "ALWAYS y = d (53.3%)  [node 0, n = 15, 6 more nodes]\n"
    )


def check_labels(svg):
    texts = [each.text for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]
    assert {f"a<b = {label}" for label in SHOWN} <= {
        text.removesuffix(" or missing") for text in texts
    }
    assert "&y = </svg> (100.0%)" in texts


def test_labels_stay_text(service, awkward):
    check_labels(text_of(service, awkward, "image/svg+xml", format="svg"))
    assert len(text_of(service, awkward, "text/plain", format="rules").splitlines()) == 4
    assert text_of(service, awkward, "text/vnd.graphviz", format="dot").count(" -> ") == 4


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"member": 3}, 404, "0 to 2"),
        ({"node": 10**6}, 404, "no node 1000000"),
        ({"max_depth": -1}, 422, "max_depth"),
        ({"format": "png"}, 422, "svg"),
        ({"depth": 2}, 422, "max_depth"),
    ],
)
def test_bad_options_are_named(service, forest, options, status, words):
    response = service.http.get(f"/v1/models/{forest}/tree", params=options)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_view_with_too_many_numbers_names_a_depth_that_fits(service):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(3000), "y": [f"c{row % 300}" for row in range(3000)]})
    model = service.train(service.upload(table), target="y", algorithm="cart")["model_id"]
    problem = service.http.get(f"/v1/models/{model}/tree", params={"max_depth": 9999}).json()
    assert problem["code"] == "too_many_nodes"
    depth = int(problem["detail"].split("max_depth=")[1].split(",")[0])
    assert text_of(service, model, "text/plain", format="rules", max_depth=depth)


@pytest.mark.slow
def test_graphviz_draws_the_labels_intact(service, awkward):
    dot = text_of(service, awkward, "text/vnd.graphviz", format="dot")
    check_labels(subprocess.check_output(["dot", "-Tsvg"], input=dot.encode()))


MEASURE_CARDS = """() => [...document.querySelectorAll("g[data-node]")].map(card =>
    [...card.querySelectorAll(".card, text")].map(shape => {
        const box = shape.getBoundingClientRect();
        return [box.left, box.top, box.right, box.bottom];
    }))"""


@pytest.mark.slow
def test_in_a_browser_nothing_overlaps_or_spills(service, forest, awkward):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for model in (forest, awkward):
            page.goto(f"{service.url}/v1/models/{model}/tree?format=svg&max_depth=12")
            cards = [np.array(boxes) for boxes in page.evaluate(MEASURE_CARDS)]
            size = page.evaluate(
                "['width', 'height'].map(n => +document.rootElement.getAttribute(n))"
            )
            assert len(cards) >= 5
            for card, *lines in cards:
                assert (card[:2] >= 0).all() and (card[2:] <= size).all()
                assert all(
                    (card[:2] < line[:2]).all() and (line[2:] < card[2:]).all() for line in lines
                )
            for (one, *_), (other, *_) in combinations(cards, 2):
                assert (one[2:] < other[:2]).any() or (other[2:] < one[:2]).any()
        ground = "getComputedStyle(document.querySelector('.ground')).fill"
        light = page.evaluate(ground)
        page.emulate_media(color_scheme="dark")
        assert (light, page.evaluate(ground)) == ("rgb(255, 255, 255)", "rgb(20, 24, 30)")

"""Each page of the dashboard in Chromium, on a small, a wide and a long table. None may take a second.

A time runs from asking for the page until its later parts, and its prediction, are shown. The
notes give the first visit, which may make the model's report or load a kernel while the page stands.
"""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.measuring import Line, median_seconds, running_service
from tests.support.service import Service

LIMIT_SECONDS = 1
UNTIL_SHOWN = """async () => {
    do await new Promise(requestAnimationFrame);
    while (document.querySelector(".waiting, #reference:empty"));
}"""
TABLES = {
    "Titanic": ("seeds/titanic_manifest.csv", {"target": "survived", "exclude": ["boat", "body"]}),
    "advertisements": ("seeds/ad.data.gz", {"target": "column_1559", "max_candidates": 6}),
    "flights": (
        "real/nycflights13_flights.csv.gz",
        {"target": "arr_delay", "algorithm": "cart", "grid": {"max_depth": [4, 8, 12]}},
    ),
}


def pages_of(service: Service, file: Path, request: dict[str, object]) -> dict[str, str]:
    dataset = service.upload(file)
    job = service.search(dataset, **request)
    table, model = f"/ui/datasets/{dataset['id']}", f"/ui/models/{job['model_id']}"
    return {
        "columns": table,
        **{tab: f"{table}/{tab}" for tab in ("rows", "reading", "train")},
        "search": f"/ui/jobs/{job['id']}",
        "model": model,
        **{tab: f"{model}/{tab}" for tab in ("tree", "predict", "use")},
    }


def measure(page: Page, work: str, path: str) -> Line:
    def visit() -> None:
        page.goto(path)
        page.evaluate(UNTIL_SHOWN)

    start = time.perf_counter()
    visit()
    notes = f"first visit {time.perf_counter() - start:.2f} s"
    [seconds] = median_seconds({work: visit}, repeats=3).values()
    assert not page.locator(".error:visible").count(), f"{path} shows an error"
    return Line(
        work, seconds, notes=notes + ("; over the limit" if seconds > LIMIT_SECONDS else "")
    )


def run(data: Path) -> Iterator[Line]:
    with running_service() as service, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=service.url)
        for table, (file, request) in TABLES.items():
            for name, path in pages_of(service, data / file, request).items():
                yield measure(page, f"{table}: {name}", path)
        for path in ("/", "/ui/datasets", "/ui/jobs", "/ui/models", "/docs"):
            yield measure(page, path, path)

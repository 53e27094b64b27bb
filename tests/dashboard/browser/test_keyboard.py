"""The focus stays in sight and near its place, and Back undoes a step within a page."""

import pytest
from playwright.sync_api import expect

from tests.support.samples import customers

pytestmark = pytest.mark.slow

IS_UNCOVERED = """() => {
  const { x, y, width, height } = document.activeElement.getBoundingClientRect();
  // Firefox also gives the focus to a table that scrolls, of which the top must show.
  const seen = document.elementFromPoint(x + width / 2, y + Math.min(height / 2, 20));
  return document.activeElement.contains(seen);
}"""


@pytest.fixture(scope="module")
def job(service):
    grid = {"max_depth": [8], "min_samples_leaf": {"start": 1, "stop": 21}}
    return service.search(service.upload(customers()), target="spend", algorithm="cart", grid=grid)


def tab_to(control):
    """Browsers tell a keyboard's focus from a script's."""
    expect(control).to_be_visible()
    control.press("Shift+Tab")
    control.page.keyboard.press("Tab")
    expect(control).to_be_focused()
    return control


def test_back_goes_up_a_tree_and_the_focus_follows(open_page, service, job):
    page = open_page(service, f"/ui/models/{job['model_id']}/tree")
    trail, drawing = page.locator(".trail li"), page.locator("#drawing")
    tab_to(drawing.locator("a").first).press("Enter")
    expect(trail).to_have_count(3)
    expect(drawing).to_be_focused()
    page.locator("#up").press("Enter")
    expect(trail).to_have_count(2)
    expect(page.locator("#up")).to_be_focused()
    for move, depth, focused in (
        ("back", 3, "#up"),
        ("back", 0, "#drawing"),
        ("forward", 3, "#drawing"),
    ):
        page.evaluate(f"history.{move}()")
        expect(trail).to_have_count(depth)
        expect(page.locator(focused)).to_be_focused()


def test_paging_a_part_keeps_the_focus_and_back_undoes_it(open_page, service, job):
    page = open_page(service, f"/ui/jobs/{job['id']}")
    tab_to(page.locator("#next")).press("Enter")
    expect(page.locator(".pager .hint")).to_have_text("16–20 of 20 candidates")
    expect(page.locator("#previous")).to_be_focused()
    assert page.evaluate(IS_UNCOVERED)
    page.evaluate("history.back()")
    expect(page.locator(".pager .hint")).to_have_text("1–15 of 20 candidates")
    expect(page.locator("#next")).to_be_focused()


def test_paging_a_whole_page_keeps_the_focus(open_page, service, job):
    page = open_page(service, f"/ui/datasets/{job['dataset_id']}/rows?offset=325")
    for first, focused in ((351, "#next"), (376, "#previous")):
        tab_to(page.locator("#next")).press("Enter")
        expect(page.locator(".pager .hint")).to_contain_text(f"{first}–")
        expect(page.locator(focused)).to_be_focused()
        assert page.evaluate(IS_UNCOVERED)


def test_the_sticky_bar_never_covers_the_focus(open_page, service, job):
    phone = {"viewport": {"width": 360, "height": 640}}
    page = open_page(service, f"/ui/datasets/{job['dataset_id']}/reading", **phone)
    tab_to(page.locator("#reading select").first)
    while not page.locator(".sticky :focus").count():
        assert page.evaluate(IS_UNCOVERED), page.evaluate("document.activeElement.outerHTML")
        page.keyboard.press("Tab")

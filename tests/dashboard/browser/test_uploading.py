"""Adding a file, and correcting how it was read."""

from io import BytesIO

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.helpers import choose_file, leave_and_come_back, press

pytestmark = pytest.mark.slow

RAGGED = b"zip,age\n1234,5\n4321,6\n1234,7\n1,2,3,4\n4321,8\n"
MENDED = b"zip,age\n1234,5\n4321,6\n1234,7\n4321,8\n1234,9\n4321,10\n1234,11\n"
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
}"""


def shown_dataset(page, service):
    expect(page.locator(".sketch").first).to_be_visible()
    return service.get(page.url.replace("/ui/", "/v1/"))


def types_of(dataset):
    return {column["name"]: column["type"] for column in dataset["columns"]}


def read_again(page, service):
    press(page, "Read the file again")
    return shown_dataset(page, service)


def test_a_refused_file_is_mended_and_tried_again(open_page, service, browser, tmp_path):
    (path := tmp_path / "zips.csv").write_bytes(RAGGED)
    page = open_page(service, "/ui/datasets", refusals=[422])
    expect(page.locator(".drop")).to_be_visible()
    page.set_input_files("[type=file]", path)
    expect(page.get_by_role("alert")).to_contain_text("ine 5")
    page.get_by_label("More marks for a missing value").fill("11")
    path.write_bytes(MENDED)
    press(page, "Try again")
    if browser.browser_type.name == "chromium":  # It alone keeps a changed file from the page.
        expect(page.get_by_role("alert")).to_contain_text("zips.csv has changed")
        page.set_input_files("[type=file]", path)
    dataset = shown_dataset(page, service)
    assert (dataset["n_rows"], dataset["columns"][1]["n_missing"]) == (7, 1)

    page.go_back()  # The next file has none of this one's settings.
    choose_file(page, MENDED, "zips.csv")
    assert shown_dataset(page, service)["parsing"]["options"] == {}


def test_every_dropped_file_is_added_or_refused_by_name(open_page, service, name):
    page = open_page(service, "/ui/datasets", refusals=[422])
    expect(page.locator(".drop")).to_be_visible()
    files = [[f"{name}-{n}", text.decode()] for n, text in enumerate([MENDED, RAGGED, b"", MENDED])]
    # The second drop comes while the first file is on its way.
    page.evaluate(f"(files) => [files.slice(0, 1), files.slice(1)].forEach({DROP})", files)
    expect(page.get_by_role("heading", name=f"{name}-1 was not added")).to_be_visible()
    expect(page.locator("#queue")).to_have_text(f"Added: {name}-0. Waiting: {name}-2, {name}-3.")
    page.get_by_label("Lines with too few or many cells").select_option("true")
    press(page, "Try again")
    expect(page.get_by_role("heading", name=f"{name}-2 was not added")).to_be_visible()
    expect(page.get_by_label("Lines with too few or many cells")).to_have_value("")
    press(page, "Leave this file out")
    expect(page.locator(".list a", has_text=name)).to_have_text([f"{name}-{n}" for n in (3, 1, 0)])


def test_a_file_with_no_header_gets_names_and_a_mark_and_back_keeps_them(open_page, service):
    dataset = service.upload(b"1234,5\n4321,-999\n1234,NA\n4321,-\n1234,8\n4321,9\n", header=False)
    page = open_page(service, f"/ui/datasets/{dataset['id']}/reading")
    page.get_by_label("Type of column_1").select_option("category")
    page.get_by_label("New name of column_1").fill("zip,  code")
    page.get_by_label("More marks for a missing value").fill("-999")
    page.get_by_label("Replace this dataset").uncheck()
    leave_and_come_back(page)
    expect(page.get_by_label("New name of column_1")).to_have_value("zip, code")
    expect(page.get_by_label("Type of column_1")).to_have_value("category")
    named = read_again(page, service)
    assert types_of(named) == {"zip, code": "category", "column_2": "number"}
    assert named["columns"][1]["n_missing"] == 3
    service.get(f"/v1/datasets/{dataset['id']}")

    press(page, "How it was read", "link")
    page.get_by_label("Type of zip, code").select_option("")
    page.get_by_label("More marks for a missing value").fill("")
    again = read_again(page, service)
    assert types_of(again) == {"zip, code": "number", "column_2": "number"}
    assert again["columns"][1]["n_missing"] == 2
    assert service.http.get(f"/v1/datasets/{named['id']}").status_code == 404


def test_changed_types_outlast_finding_a_column_and_another_first_row(open_page, service):
    lines = [[f"c{n}" for n in range(60)], ["1"] * 60, ["2"] * 60]
    wide = service.upload("\n".join(map(",".join, lines)).encode(), header=False)
    page = open_page(service, f"/ui/datasets/{wide['id']}/reading")
    page.get_by_label("Type of column_2", exact=True).select_option("text")
    page.get_by_label("Find a column").fill("_55")
    page.get_by_label("Find a column").press("Enter")
    page.get_by_label("Type of column_55").select_option("category")
    page.get_by_label("First row").select_option("true")
    types = types_of(read_again(page, service))
    changed = {column: kind for column, kind in types.items() if kind != "number"}
    assert changed == {"c1": "text", "c54": "category"}


def test_a_changed_type_does_not_block_another_sheet(open_page, service):
    with pd.ExcelWriter(book := BytesIO()) as writer:
        pd.DataFrame({"zip": [1, 2], "age": [3, 4]}).to_excel(writer, sheet_name="A", index=False)
        pd.DataFrame({"size": [1, 2], "age": [3, 4]}).to_excel(writer, sheet_name="B", index=False)
    dataset = service.upload(book.getvalue(), types="zip:category,age:text")
    page = open_page(service, f"/ui/datasets/{dataset['id']}/reading")
    page.get_by_label("Sheet").select_option(label="B")
    assert types_of(read_again(page, service)) == {"size": "number", "age": "text"}
    expect(page.get_by_text("without the type that was set for 'zip'")).to_be_visible()

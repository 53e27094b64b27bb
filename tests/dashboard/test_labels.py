import pytest

from tests.support.samples import customers
from treefold.dashboard.formats import message
from treefold.dashboard.labels import READING_LABELS


@pytest.mark.parametrize(
    ("warning", "shown"),
    [
        (
            "For a random split, set cv.kind 'kfold' or holdout.kind 'random'.",
            "For a random split, set “How to split the rows: At random”.",
        ),
        ("`header=false` keeps it as data.", "“First row: Data” keeps it as data."),
        ("`types=a:b:text` keeps them apart.", "“Type of a:b: text” keeps them apart."),
        ("Set task to 'regression'.", "Set “Task” to “Predict a number”."),
        (
            "Column 'cv.kind' is one task. `exclude` drops it, as `force` does not.",
            "Column &#39;cv.kind&#39; is one task. “Columns to leave out” drops it, as "
            "<code>force</code> does not.",
        ),
    ],
)
def test_a_warning_calls_a_field_what_its_form_does(warning, shown):
    assert message(warning) == shown


def test_the_reading_labels_are_those_on_the_pages(service):
    dataset = service.upload(customers(20))
    paths = ("/ui/datasets", f"/ui/datasets/{dataset['id']}/reading")
    pages = "".join(service.http.get(path).text for path in paths)
    assert [label for label in READING_LABELS.values() if f">{label}" not in pages] == []

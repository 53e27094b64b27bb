import json

import pytest

from tests.tables.read.forms import codes_of, read

# Rows, columns, and the missing cells of the columns that have some.
EXPECTED = {
    "seeds/data_banknote_authentication.csv": (1372, 5, []),
    "seeds/ad.data.gz": (3279, 1559, [903, 901, 910, 15]),
    "seeds/titanic_manifest.csv": (999, 15, [736, 596, 909, 333]),
    "seeds/iris.csv": (150, 5, []),
    "real/adult.data": (32561, 15, [1836, 1843, 583]),
    "real/adult.test": (16281, 15, [963, 966, 274]),
    "real/bank-full.csv": (45211, 17, []),
    "real/agaricus-lepiota.data": (8124, 23, [2480]),
    "real/soybean.arff": (683, 36, 2337),
    "real/weather.nominal.arff": (14, 5, []),
    "real/letter.csv": (20000, 17, []),
    "real/california_housing.csv": (20640, 10, [207]),
    "real/titanic_kaggle_train.csv": (891, 12, [177, 687, 2]),
    "real/telco_customer_churn.csv": (7043, 21, [11]),
    "real/bike_sharing_hour.csv": (17379, 17, []),
    "real/ENB2012_data.xlsx": (768, 10, []),
    "real/nycflights13_flights.csv.gz": (336776, 19, [8255, 8255, 8713, 9430, 2512, 9430]),
}


@pytest.mark.parametrize("path", EXPECTED)
def test_shape_and_missing_counts(service, data, path):
    dataset, (n_rows, n_columns, missing) = service.upload(data / path), EXPECTED[path]
    counts = [column["n_missing"] for column in dataset["columns"] if column["n_missing"]]
    assert (dataset["n_rows"], len(dataset["columns"])) == (n_rows, n_columns)
    assert (sum(counts) if isinstance(missing, int) else counts) == missing


def test_the_conformance_cases(data):
    cases = sorted((data / "csv-conformance/csvs").iterdir())
    assert len(cases) == 11
    for case in cases:
        rows = read(case.read_bytes()).table.data.to_pylist()
        as_text = [{name: "" if v is None else str(v) for name, v in row.items()} for row in rows]
        assert as_text == json.loads((data / f"csv-conformance/json/{case.stem}.json").read_bytes())


def test_adult_test_is_predicted_but_not_scored(service, data):
    training, test = data / "real/adult.data", data / "real/adult.test"
    request = {"target": "column_15", "algorithm": "cart", "params": {"max_depth": 8}}
    model = f"/v1/models/{service.train(service.upload(training), **request)['model_id']}"
    answer = service.http.post(
        f"{model}/predict", content=test.read_bytes(), headers={"content-type": "text/csv"}
    ).json()
    truths = [line.split()[-1].rstrip(".") for line in test.read_text().splitlines()[1:] if line]
    assert sum(map(str.__eq__, answer["predictions"], truths)) > 0.84 * 16281
    scoring = service.http.post(
        f"{model}/evaluations", json={"dataset_id": service.upload(test)["id"]}
    )
    assert scoring.status_code == 422
    assert "'<=50K.'" in scoring.json()["detail"] and "'<=50K'" in scoring.json()["detail"]


# Rows, the first letter of each column's type, and the warnings.
UNTIDY = {
    "birth_two_digit_year.csv": (12, "dc", []),
    "clock_times.csv": (24, "nc", []),
    "colon_for_missing.tsv": (9, "cncn", ["mixed_types"]),
    "cyrillic_1251.csv": (12, "cnc", ["encoding_guessed"]),
    "dates_in_both_orders.csv": (12, "cn", ["mixed_types"]),
    "dot_thousands.tsv": (8, "cnc", ["ambiguous_number"]),
    "fiscal_year_2010-11.csv": (8, "cn", []),
    "footnote_without_blank_row.csv": (5, "ccn", ["rows_skipped"]),
    "formulas_without_saved_results.xlsx": (8, "nntn", ["formulas_not_calculated"]),
    "libreoffice_sheet.ods": (2, "nc", []),
    "merged_two_row_header.xlsx": (6, "cnnnnn", ["header_rows"]),
    "multi_select_codes.csv": (12, "cnn", ["mixed_types"]),
    "settings_above_table.csv": (6, "cnnn", ["rows_skipped"] * 2),
    "survey_three_header_rows.csv": (30, "dnnbnb", ["rows_skipped"]),
    "timestamps_sas_forms_zone.csv": (24, "ddddn", []),
    "title_and_stacked_header.csv": (8, "ncnnn", ["rows_skipped", "header_rows"]),
    "utf8_with_one_stray_byte.csv": (13, "cn", ["encoding_guessed"]),
    "version_labels.csv": (12, "nc", ["mixed_types"]),
    "zip_times_differ.xlsx": (4, "nn", []),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_files(data, name):
    reading = read((data / "misread" / name).read_bytes())
    types = "".join(column.type[0] for column in reading.table.columns)
    assert (reading.table.n_rows, types, codes_of(reading)) == UNTIDY[name]

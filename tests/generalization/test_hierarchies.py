import datetime as dt

import numpy as np
import polars as pl
import pytest

from karakasa.anonymity.generalization import generalize, named_values, untrue_rows
from karakasa.anonymity.promise import Promise
from karakasa.errors import InputError
from tests.generalization.oracle import anyone

JOBS = pl.DataFrame({"job": ["Nurse", "Doctor", "Baker", "Baker", "Chéf", "Chéf"]})
CLEAN = "Nurse;Health;*\nBaker;Food;*\nDoctor;Health;*\nChéf;Food;*\nPilot;Travel;*\n"


@pytest.fixture
def apply(tmp_path):
    def labels(quasi, content, **options):
        files = {quasi.columns[0]: tmp_path / "tree.csv"}
        files[quasi.columns[0]].write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        result = generalize(quasi, Promise(k=2), anyone(quasi), hierarchies=files, **options)
        assert untrue_rows(quasi.filter(result.kept), result.labels, files) == 0
        return result.labels.to_series().to_list()

    return labels


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(";", ","),
        CLEAN.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", ";;\n").replace("Baker;", " BAKER ; "),
        "Jobs;;\nvalue;sector;all\n" + CLEAN,
        CLEAN + CLEAN,
        CLEAN.replace(";*", ""),
    ],
    ids=["clean", "commas", "utf-16", "crlf", "untidy", "header", "repeated", "no top"],
)
def test_a_file_works_however_it_was_saved(apply, content):
    assert apply(JOBS, content) == ["Health", "Health", "Baker", "Baker", "Chéf", "Chéf"]


def test_numbers_and_dates_are_matched_by_value(apply):
    numbers = pl.DataFrame({"x": [7.0, 7.5, 30.0, 30.0]})
    assert apply(numbers, "7,0;low;*\n7,50;low;*\n30;high;*\n") == ["low", "low", "30", "30"]
    days = pl.DataFrame({"x": [dt.date(2020, 1, 2), dt.date(2020, 1, 31)]})
    assert apply(days, "02/01/2020;January;*\n31/01/2020;January;*\n") == ["January"] * 2


def test_a_hierarchy_is_applied_as_given_even_where_its_labels_mislead(apply):
    ages = pl.DataFrame({"age": [19, 20, 21, 22]})
    tree = "19;15-19;*\n20;15-19;*\n21;20-24;*\n22;20-24;*\n"
    assert apply(ages, tree, method="lattice") == ["15-19", "15-19", "20-24", "20-24"]


def test_a_blank_takes_its_own_line_or_else_stays_blank(apply):
    quasi = pl.DataFrame({"x": [1, None, 2, 2]})
    assert apply(quasi, "1;odd;*\nn/a;odd;*\n2;even;*\n") == ["odd", "odd", "2", "2"]
    quasi = pl.DataFrame({"x": [1, 1, None, None]})
    assert apply(quasi, "1;odd;*\n2;even;*\n") == ["1", "1", None, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("Baker", "Waiter"), "column 'job' lacks the value 'Baker'.* data row 3"),
        (CLEAN + "nurse;Food;*\n", "two different lines for 'Nurse'"),
        (CLEAN.replace("Baker;Food", "Baker"), "'Baker' has no label at level 2"),
        ("Nurse;Health;A;*\nDoctor;Health;B;*\n", "'Health' at level 1 falls under more than one"),
        ("Nurse\nDoctor\n", "is not a hierarchy"),
        ("", "empty|is not a hierarchy"),
    ],
)
def test_a_faulty_file_is_explained(apply, content, message):
    with pytest.raises(InputError, match=message):
        apply(JOBS, content)


def test_the_check_reads_the_file_and_not_the_label(tmp_path):
    (tmp_path / "tree.csv").write_text(CLEAN, "utf-8")
    labels = pl.DataFrame({"job": ["Health", "Food", "Baker", "Nurse", "*", None]})
    assert untrue_rows(JOBS, labels, {"job": tmp_path / "tree.csv"}) == 3


def mixed_table(rows=300):
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "change": random.normal(0, 2, rows).round(1),
            "day": np.datetime64("2020-01-01") + random.integers(400, size=rows),
            "zip": [f"{code:05}" for code in random.integers(2100, 2180, rows)],
            "kind": np.array(["a;b", "=x", "*", "NA", *"cdefghijklmnop"])[
                random.zipf(2, rows) % 18
            ],
        }
    )
    return pl.DataFrame(column.set(pl.Series(random.random(rows) < 0.03), None) for column in table)


@pytest.mark.parametrize("method", ["generalize", "lattice"])
def test_exported_hierarchies_give_the_same_release_again(tmp_path, method):
    quasi = mixed_table()
    arguments, options = (quasi, Promise(k=3), anyone(quasi)), {"method": method, "codes": ["zip"]}
    first = generalize(*arguments, **options)
    files = {name: tmp_path / f"{name}.csv" for name in quasi.columns}
    for name, path in files.items():
        path.write_text(first.hierarchies[name].to_text(), "utf-8")
        assert "\n=" not in path.read_text("utf-8")
    again = generalize(*arguments, hierarchies=files, **options)
    assert again.labels.equals(first.labels)
    assert (again.loss, again.meanings) == (first.loss, first.meanings)
    assert untrue_rows(quasi.filter(again.kept), again.labels, files) == 0


@pytest.mark.parametrize("method", ["generalize", "lattice"])
def test_a_reused_set_stops_naming_a_value_that_has_become_rare(apply, method):
    quasi = pl.DataFrame({"job": ["Nurse", "Nurse", "Judge", "Baker", "Baker"]})
    tree = "Nurse;{Judge | Nurse};*\nJudge;{Judge | Nurse};*\nBaker;Baker;*\n"
    assert apply(quasi, tree, method=method) == ["{Nurse | (other)}"] * 3 + ["Baker"] * 2


def test_the_check_reads_a_given_hierarchys_sets_but_not_its_words():
    labels = pl.Series(["{Doctor | Nurse}", "Baker", "Food"])
    assert sorted(named_values(labels, JOBS["job"], given=True)) == ["Doctor", "Nurse"]

"""`audit` as users call it."""

import polars as pl
import pytest

import karakasa
from karakasa.errors import CheckFailedError, InputError

ADULT_QUASI = "sex,age,race,marital-status,education,native-country,workclass,occupation"


@pytest.fixture
def csv(tmp_path):
    def write(*lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return tmp_path / name

    return write


def test_the_gate_counts_the_rows_and_classes_that_fall_short(cli, csv):
    table = csv("town,flag", *(f"{town},y" for town in "abbccc"))
    done = cli("audit", table, "--quasi", "town", "--require-k", 3, "--json")
    assert (done.status, done.json["k"], done.json["l"], done.json["t"]) == (1, 1, None, None)
    assert "3 rows in 2 classes" in done.err
    assert cli("audit", table, "--quasi", "town", "--require-k", 1).status == 0


def test_l_and_t_are_gates_too(cli, csv):
    table = csv("q,s", "x,a", "x,b", "y,a", "y,a")
    named = ["audit", table, "--quasi", "q", "--sensitive", "s"]
    assert cli(*named, "--require-l", 2).status == 1
    assert cli(*named, "--require-t", 0.2).status == 1
    assert cli(*named, "--require-k", 2, "--require-l", 1, "--require-t", 0.25).status == 0


def test_the_gate_stops_a_table_that_names_people_whatever_k_is(cli, csv):
    table = csv("sex,email", *(f"f,person{n}@example.org" for n in range(6)))
    done = cli("audit", table, "--quasi", "sex", "--require-k", 5, "--json")
    assert (done.status, done.json["k"]) == (1, 6)
    assert "'email' seems to hold each person's e-mail address" in done.err
    coded = csv("sex,patient_id", *(f"f,P{n}" for n in range(6)))
    assert cli("audit", coded, "--quasi", "sex", "--require-k", 5).status == 0


def test_the_gate_does_not_take_rows_for_people_in_a_release(tmp_path):
    visits = pl.DataFrame({"patient_id": [f"P{n}" for n in range(6)] * 4})
    release = karakasa.anonymize(
        visits.with_columns(age=pl.Series([30, 31, 32, 60, 61, 62] * 4)), 3
    )
    found = karakasa.audit(release.save(tmp_path / "release.csv"), quasi="age")
    assert (found.k, found.assured_k, found.shortfalls(k=3)) == (12, 3, [])
    assert found.shortfalls(k=12) == ["Counted in people, only k = 3 is assured, not 12."]
    assert any("understate" in note for note in found.notes)


def test_a_lone_blank_is_a_class_of_one(csv):
    assert karakasa.audit(pl.DataFrame({"q": ["x", "x", "x", None]}), quasi=["q"]).k == 1
    assert karakasa.audit(csv("q,s", "x,1", "x,2", "x,3", ",4"), quasi=["q"]).k == 1
    assert karakasa.audit(csv("q", "x", "x", "x", '""'), quasi=["q"]).k == 1
    assert karakasa.audit(csv("q", "x", "", "x", "x"), quasi=["q"]).k == 1


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3], [3, 0, 2, 1]])
def test_uniform_classes_have_l_1_in_any_row_order(order):
    table = pl.DataFrame({"q": list("xxyy"), "s": list("aabb")})[order]
    found = karakasa.audit(table.to_pandas(), quasi=["q"], sensitive=["s"])
    assert (found.k, found.l, found.t) == (2, 1, 0.5)


@pytest.mark.parametrize(
    "cells", [["Male"] * 3 + ["male"], ["7", "7", "", "", "n/a"], ["1.5", "1.5", "1.50"]]
)
def test_a_lone_spelling_singles_someone_out(csv, cells):
    found = karakasa.audit(csv("q,s", *(f"{cell},y" for cell in cells)), quasi="q")
    assert found.k == 1
    assert any("several ways" in note for note in found.notes)


def test_a_lone_spelling_in_memory_does_too():
    assert karakasa.audit(pl.DataFrame({"q": ["Male", "Male", "male "]}), quasi="q").k == 1


def test_spellings_add_neither_diversity_nor_people(csv):
    table = csv("who,q,s", "ab,x,flu", "AB,x,Flu", "cd,x,FLU")
    found = karakasa.audit(table, "q", "s", person="who")
    assert (found.k, found.l) == (2, 1)


def test_a_repeating_patient_id_is_counted_without_being_named():
    visits = pl.DataFrame({"patient_id": ["P001"] * 14 + ["P002"], "age": [40] * 15})
    found = karakasa.audit(visits, "age")
    assert (found.k, found.people, found.unique_histories) == (2, 2, 2)
    assert list(found.identifiers) == ["patient_id"]
    with pytest.raises(CheckFailedError, match="15 rows in 1 class fall short of k = 5"):
        found.require(k=5)


@pytest.mark.parametrize("width", [3, 40])
def test_a_nearly_unique_column_is_the_first_cause(width):
    rows = pl.int_range(400, eager=True)
    table = pl.DataFrame({f"c{n}": rows.hash(n) % 9 for n in range(width)} | {"odd": rows % 390})
    first = karakasa.audit(table, table.columns).causes[0]
    assert (first.column, first.values, first.alone) == ("odd", 390, 390 / 400)
    assert first.without == table.drop("odd").n_unique() / 400


@pytest.mark.parametrize("method", ["cluster", "generalize"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_saved_release_audits_as_it_did_in_memory(patients, tmp_path, method, suffix):
    release = karakasa.anonymize(patients, 5, sensitive="illness", method=method)
    before = karakasa.audit(release, original=patients).to_dict()
    path = release.save(tmp_path / f"release.{suffix}")
    after = karakasa.audit(path, original=patients.reverse()).to_dict()
    assert (before["k"], before["l"]) >= (5, 2)
    assert before["quasi"] == ["age", "sex", "admitted", "weight"]
    assert {**after, "notes": None} == {**before, "notes": None}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "no manifest"),
        (["--quasi", "twon"], "Did you mean 'town'"),
        (["--quasi", "town", "--sensitive", "town"], "one role"),
        (["--quasi", "town", "--sampling-fraction", "10"], "at most 1"),
        (["--quasi", "town", "--threshold", "nan"], "above 0"),
        (["--quasi", "town", "--require-l", "2"], "--sensitive"),
        (["--quasi", "town", "--hierarchy", "town=h.csv"], "--original"),
        (["--quasi", "town", "--original", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_options_are_refused_and_leave_no_report(cli, csv, tmp_path, options, words):
    done = cli("audit", csv("town,s", "a,1", "a,2"), *options, "--report", tmp_path / "r.html")
    assert (done.status, done.out) == (2, "")
    assert words in done.err
    assert not (tmp_path / "r.html").exists()


def test_a_report_never_replaces_the_table(cli, csv):
    table = csv("q,s", "a,1")
    assert cli("audit", table, "--quasi", "q", "--report", table).status == 2
    assert table.read_text() == "q,s\na,1\n"


def test_an_original_without_the_column_is_named_as_the_cause():
    with pytest.raises(InputError, match="In the original: There is no column 'q'"):
        karakasa.audit(pl.DataFrame({"q": [1]}), "q", original=pl.DataFrame({"r": [1]}))


def test_adult_agrees_with_pycanon(public_data):
    # pycanon 1.3.6 gave these; benchmarks/bench_audit.py compares with a live copy.
    found = karakasa.audit(public_data / "adult_arx.csv", ADULT_QUASI, "salary-class")
    assert (found.k, found.l, found.t) == (1, 1, pytest.approx(0.7510775147536636))

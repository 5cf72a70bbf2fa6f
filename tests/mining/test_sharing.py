"""A model or a file of rules gets passed around, so it must describe no one person."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import karakasa
from karakasa.analysis.rare_values import safe_bins
from karakasa.errors import InputError
from karakasa.tables.encoding import infer_column

JOBS = ["clerk"] * 20 + ["nurse"] * 12


def grow(frame, **options):
    return karakasa.train(frame, target="y", model="tree", **options)


def test_a_rare_category_is_named_only_on_request():
    frame = pl.DataFrame({"job": [*JOBS, "mayor"], "y": ["well"] * 20 + ["ill"] * 13})
    assert "mayor" not in grow(frame).to_text()
    assert grow(frame).predict(frame)[-3:].tolist() == ["ill", "ill", "well"]
    assert grow(frame, min_leaf=1).predict(frame)[-1] == "ill"


def test_a_rare_label_is_not_listed():
    frame = pl.DataFrame({"job": [*JOBS, "clerk"], "y": ["well"] * 20 + ["ill"] * 12 + ["kuru"]})
    assert "kuru" not in grow(frame).to_text()
    with pytest.raises(InputError, match="No value of 'y' is held by 3 people"):
        grow(frame.with_columns(y=pl.Series([f"v{n // 2}" for n in range(33)])))


@pytest.mark.parametrize("schema", [None, {"job": ["clerk", "nurse", "mayor"]}])
@pytest.mark.parametrize(("name", "options"), [("patient_id", {}), ("who", {"person": "who"})])
def test_one_person_with_many_rows_is_still_one_person(schema, name, options):
    frame = pl.DataFrame({"job": JOBS + ["mayor"] * 6, "y": ["well"] * 20 + ["ill"] * 18})
    frame = frame.with_columns(pl.Series(name, [*range(32), *[99] * 6]))
    if schema:
        listed = {**schema, "y": ["well", "ill"]}
        schema = {"columns": {column: {"values": values} for column, values in listed.items()}}
    tree = grow(frame, schema=schema, **options)
    assert tree.predict(frame)[-1] == "well"
    assert ("mayor" in tree.to_text()) == bool(schema)
    assert grow(frame.drop("who", strict=False), count_rows=True).predict(frame)[-1] == "ill"


def test_no_tests_close_in_on_the_one_who_differs():
    frame = pl.DataFrame({"age": range(100)})
    frame = frame.with_columns(y=(pl.col("age") >= 50) | (pl.col("age") == 17))
    assert grow(frame).rules() == "age < 49.5: y = false\nage >= 49.5 or blank: y = true"
    assert len(grow(frame).nodes) == 4


def test_a_small_leaf_does_not_show_who_tipped_its_parents_label():
    """The clerks tie, and only the one woman among them can have made it so."""
    frame = pl.DataFrame(
        {
            "job": ["clerk"] * 6 + ["nurse"] * 20,
            "sex": ["f"] + ["m"] * 5 + ["f", "m"] * 10,
            "y": ["ill"] * 3 + ["well"] * 3 + ["away"] * 20,
        }
    )
    assert grow(frame).columns == ["job"]
    assert grow(frame).predict(frame)[0] == "well"


def test_one_persons_many_rows_do_not_label_a_leaf():
    ages = pl.Series([*range(20, 80), *[40] * 30])
    frame = pl.DataFrame({"patient_id": ages + 100, "age": ages, "y": (ages >= 70) | (ages == 40)})
    assert grow(frame).predict(frame).tolist() == (ages >= 70).to_list()


def test_notes_on_single_rows_stay_out_of_the_files(cli, tmp_path):
    frame = pl.DataFrame({"job": [*JOBS, "clerk"], "y": ["well"] * 20 + ["ill"] * 12 + ["kuru"]})
    frame.write_csv(data := tmp_path / "t.csv")
    model, page = tmp_path / "m.json", tmp_path / "m.html"
    done = cli("train", data, "--target", "y", "--model", "tree", "-o", model, "--report", page)
    assert "were left out" in done.err
    assert "were left out" not in model.read_text() + page.read_text()


def test_no_edge_lies_among_one_persons_many_values():
    pay = [*range(1000, 1030), *range(900_001, 900_031)]
    frame = pl.DataFrame({"patient_id": [*range(30), *[99] * 30], "pay": pay})
    assert karakasa.mine.rules(frame, "pay").names == ["pay < 1014.5", "pay >= 1014.5"]


@given(
    st.lists(st.integers(-30, 30) | st.integers(0, 10**6) | st.floats(-1e30, 1e30), min_size=1),
    st.integers(2, 5),
)
def test_a_threshold_is_no_rare_value_and_sets_nobody_apart(values, fewest):
    cells = pl.Series(np.array(values * 2, float)[::3].tolist() + values, dtype=pl.Float64)
    for cut in safe_bins(infer_column(cells, bins=255), cells, None, fewest).cuts[1:-1]:
        assert not 0 < (cells == cut).sum() < fewest
        assert fewest <= (cells < cut).sum() <= len(cells) - fewest


def test_a_gap_between_the_labels_is_still_found():
    pay = np.random.default_rng(0).uniform(0, 9000, 200) + np.repeat([20_000, 33_000], 100)
    frame = pl.DataFrame({"pay": pay, "y": pay > 31_000})
    assert (grow(frame).predict(frame) == frame["y"].to_numpy()).all()


def test_a_file_of_rules_has_nobodys_own_values(cli, tmp_path):
    pay = [*range(1000, 1330, 10), *[900_001] * 3]
    frame = pl.DataFrame({"job": [*JOBS, *["mayor"] * 4], "pay": pay})
    frame.write_csv(data := tmp_path / "t.csv")
    done = cli(
        "mine", "rules", data, "--confidence", 0.4, "--json", "-o", out := tmp_path / "r.csv"
    )
    assert "mayor" in done.out
    assert "clerk" in out.read_text()
    assert not any(text in out.read_text() for text in ("mayor", "900001", "1000"))
    assert "under 5 people" in done.err


def test_a_range_in_a_rule_does_not_start_at_one_persons_repeated_value():
    frame = pl.DataFrame({"patient_id": range(40), "pay": range(101, 141)})
    found = karakasa.mine.rules(pl.concat([frame] * 6), "pay", bins=2)
    assert found.names == ["pay < 120.5", "pay >= 120.5"]


def test_shared_rules_count_people():
    frame = pl.DataFrame({"job": JOBS + ["mayor"] * 6, "y": ["well"] * 20 + ["ill"] * 18})
    found = karakasa.mine.rules(frame.with_columns(patient_id=pl.Series([*range(32), *[99] * 6])))
    assert "mayor" in str(found.rules.rows())
    assert "mayor" not in str(found.shareable_rules.rows())
    assert "nurse" in str(found.shareable_rules.rows())

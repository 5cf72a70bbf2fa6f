"""Nothing of the true rows goes round the noise."""

import polars as pl
import pytest

import karakasa
from karakasa import mine, noise
from karakasa.errors import InputError

LABEL = {"y": {"values": ["a", "b"]}}
OPTIONAL = {"columns": {name: {"values": ["a", "b"], "blank": True} for name in "xy"}}


def test_what_is_mined_from_a_noisy_table_has_no_note_on_the_true_rows():
    frame = pl.DataFrame({"age": [107] + [30] * 99, "y": ["a", "b"] * 50})
    noisy = noise.apply(frame, schema={"columns": {"age": {"range": [20, 80]}, **LABEL}}, epsilon=2)
    assert "1 outside" in noisy.notes[0]
    assert "outside" not in karakasa.train(noisy, target="y").to_text()
    assert "outside" not in " ".join(mine.stats(noisy).notes)


def test_only_reports_with_this_noise_are_collected():
    record = {"x": "a", "y": "b"}
    reports = [noise.randomize(record, schema=OPTIONAL, epsilon=e) for e in (1, 1.0, 9)]
    assert noise.collect(reports[:2], schema=OPTIONAL, epsilon=1).frame.columns == ["x", "y"]
    for rows, cause in [
        ([record], "may be true answers"),
        ([reports[0], record], "Row 2 was not randomized"),
        (reports, "Row 3 was not randomized"),
    ]:
        with pytest.raises(InputError, match=cause):
            noise.collect(rows, schema=OPTIONAL, epsilon=1)


def test_frozen_reports_are_collected_even_if_all_blank(samples):
    collected = noise.collect(samples / "noise" / "reports-v1.csv", schema=OPTIONAL, epsilon=1)
    assert collected.frame.rows() == [(None, None), ("a", "b"), ("b", None)]


@pytest.fixture
def train(tmp_path):
    def call(column, lines):
        (tmp_path / "rows.csv").write_text("\n".join(["c,y", *lines]))
        schema = {"columns": {"c": column, **LABEL}}
        return karakasa.train(tmp_path / "rows.csv", target="y", schema=schema, epsilon=50)

    return call


@pytest.mark.parametrize(
    ("values", "common", "last"),
    [
        ([1, 9], ["NA", "1"], ["1", "word"]),
        ([1.5, 2, 9], ["1.50", "2"], ["2", "word"]),
        (["yes", 9], ["yes.", "yes"], ["yes", "yes."]),
    ],
)
def test_one_row_has_no_say_in_how_the_classifier_sees_the_others(
    train, monkeypatch, values, common, last
):
    seen = []

    def watch(rows, transform, *_):
        seen.append(rows[:-1].tolist())
        return transform[0]

    monkeypatch.setattr("karakasa.noise.classifier.private_fit", watch)
    for cell in last:
        train(
            {"values": values, "other": 9, "blank": True}, [f"{c},a" for c in common * 9 + [cell]]
        )
    assert seen[0] == seen[1]


def test_padded_numbers_are_learned_and_predicted_as_the_values_listed(train):
    model = train({"values": [1, 2.5]}, ["01,a", "2.50,b"] * 100)
    assert list(model.predict(pl.DataFrame({"c": ["01", "2.50", "1", "2.5"]}))) == [*"abab"]


def test_the_classifier_cannot_show_whether_anyone_has_a_date(train):
    with pytest.raises(InputError, match="'c' is all blank"):
        train({"range": [1990, 2030], "blank": True}, [",a", ",b"])

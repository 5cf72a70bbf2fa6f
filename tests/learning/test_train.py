"""`train` and `predict`, from Python and from the command line."""

import json
import subprocess
import sys
from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer

import karakasa
from karakasa.errors import InputError


def patients(rows=600, seed=0):
    """The outcome follows from age, ward, a date, and whether a dose was recorded."""
    rng = np.random.default_rng(seed)
    age, day = rng.integers(20, 80, rows), rng.integers(0, 700, rows)
    ward, no_dose = rng.choice(["East", "West", "North"], rows), rng.random(rows) < 0.2
    risk = (age - 50) / 15 + (day - 350) / 300 + 1.5 * (ward == "East") - 2 * no_dose
    return pl.DataFrame(
        {
            "age": age,
            "ward": ward,
            "seen": [date(2020, 1, 1) + timedelta(int(one)) for one in day],
            "dose": pl.Series(np.where(no_dose, np.nan, rng.random(rows).round(2))).fill_nan(None),
            "outcome": np.where(risk > 0, "Ill", "well"),
        }
    )


NEW = patients(1000, seed=1)


def accuracy(model, rows=NEW):
    return np.mean(model.predict(rows) == rows[model.target].to_numpy())


@pytest.fixture(scope="module")
def release():
    return karakasa.anonymize(patients(), k=10, target="outcome")


@pytest.fixture(scope="module")
def model():
    return karakasa.train(patients(), target="OUTCOME")


def test_a_plain_table_is_learned_and_its_quality_is_honest(model):
    assert accuracy(model) > 0.96
    assert model.quality.accuracy == pytest.approx(accuracy(model), abs=0.03)
    majority = patients()["outcome"].value_counts()["count"].max() / 600
    assert model.quality.majority_accuracy == pytest.approx(majority, abs=1e-3)


def test_the_main_job(release, cli, tmp_path):
    table, saved, out = (tmp_path / name for name in ("release.csv", "model.json", "out.csv"))
    release.save(table)
    trained = cli("train", table, "-o", saved)
    assert "held-out groups" in trained.out and "commonest label" in trained.out
    NEW.write_csv(tmp_path / "new.csv")
    assert cli("predict", saved, tmp_path / "new.csv", "-o", out, "--json").json["rows"] == 1000
    predicted = pl.read_csv(out, try_parse_dates=True)
    assert predicted.drop("prediction").equals(NEW)
    assert (predicted["prediction"] == NEW["outcome"]).mean() > 0.9
    assert list(predicted["prediction"]) == list(karakasa.train(release).predict(NEW))
    assert cli("train", table, "-o", saved, "--json").json["trained_on"] == "release"


def test_a_diverse_release_of_real_rows_predicts_well():
    X, y = load_breast_cancer(return_X_y=True)
    frame = pl.DataFrame(X).with_columns(y=y)
    release = karakasa.anonymize(frame[::2], k=5, target="y")
    assert accuracy(karakasa.train(release), frame[1::2]) > 0.92


def test_a_few_groups_give_a_model_but_no_figures():
    fitted = karakasa.train(karakasa.anonymize(patients(), k=140, target="outcome"))
    assert fitted.quality is None and "too few groups" in fitted.notes[-1]


def test_a_generalized_release_predicts_raw_rows(tmp_path):
    karakasa.anonymize(patients(), k=10, target="outcome", method="generalize").save(
        tmp_path / "release.csv"
    )
    assert accuracy(karakasa.train(tmp_path / "release.csv")) > 0.8


def test_columns_may_differ_in_order_case_and_type(model):
    other = NEW.select(
        pl.col("dose").alias(" Dose"),
        pl.col("ward").str.to_uppercase(),
        pl.col("seen").cast(pl.Datetime),
        pl.col("age").cast(pl.String).alias("AGE"),
        extra=1,
    )
    assert list(model.predict(other)) == list(model.predict(NEW.to_pandas()))


def test_one_row_with_blanks_and_an_unseen_category(model, tmp_path):
    (tmp_path / "one.csv").write_text("age,ward,seen,dose\n21,Annex,,\n")
    assert list(model.predict(tmp_path / "one.csv")) == ["well"]


@pytest.mark.parametrize(
    "labels", [[3, 10, -1], [0.5, 1.5, 2.5], ["007", "b", "Ünï"], [False, True, True]], ids=str
)
@pytest.mark.parametrize("options", [{}, {"model": "robust-svm", "radius": 0.01}], ids=str)
def test_labels_come_back_as_they_were(labels, options, tmp_path):
    which = np.arange(90) % 3
    rows = pl.DataFrame(
        {
            "kind": pl.Series(["x", "y", "z"]).gather(which),
            "at": [time(hour % 7) for hour in range(90)],
            "y": pl.Series(labels).gather(which),
        }
    )
    karakasa.train(rows, target="y", **options).save(tmp_path / "model.json")
    predicted = karakasa.load_model(tmp_path / "model.json").predict(rows).tolist()
    assert repr(predicted) == repr(rows["y"].to_list())


def test_a_box_that_is_ticked_or_blank_is_a_feature():
    rows = pl.DataFrame({"smoker": [1, None] * 20, "y": ["ill", "well"] * 20})
    fitted = karakasa.train(rows, target="y")
    assert list(fitted.predict(rows.to_pandas().head(2))) == ["ill", "well"]


def test_raw_postcodes_find_their_shortened_form():
    rng = np.random.default_rng(0)
    area = rng.choice(["021", "100", "606", "941"], 1200)
    rows = pl.DataFrame(
        {
            "zip": [f"{one}{rng.integers(100):02}" for one in area],
            "outcome": (area < "5") ^ (rng.random(1200) < 0.1),
        }
    )
    release = karakasa.anonymize(rows[:600], k=20, target="outcome")
    assert release.frame["zip"].str.ends_with("*").all()
    assert accuracy(karakasa.train(release), rows[600:]) > 0.85


def test_a_quantity_gets_regression():
    def costs(frame):
        return frame.drop("outcome").with_columns(
            cost=1e9 + 10 * pl.col("age") + pl.col("seen").dt.day()
        )

    fitted = karakasa.train(karakasa.anonymize(costs(patients()), k=10, target="cost"))
    assert fitted.model == "linear"
    assert np.sqrt(np.mean((fitted.predict(NEW) - costs(NEW)["cost"].to_numpy()) ** 2)) < 20
    assert fitted.quality.rmse < fitted.quality.baseline_rmse
    decades = karakasa.train(patients().with_columns(pl.col("age") // 10), target="age")
    assert decades.labels == (2, 3, 4, 5, 6, 7) and "--model linear" in decades.notes[-1]


def test_a_model_file_holds_nothing_of_one_person():
    """One patient comes ten times, with a ward, a label and a payment that nobody else has."""
    visitor = pl.int_range(pl.len()) < 10
    rows = patients().with_columns(
        patient_id=pl.when(visitor).then(0).otherwise(pl.int_range(pl.len())).cast(pl.String) + "P",
        email=pl.format("user{}@example.org", pl.int_range(pl.len())),
        ward=pl.when(visitor).then(pl.lit("Isolation")).otherwise("ward"),
        payment=pl.when(visitor).then(98765).otherwise(0),
    )
    text = karakasa.train(rows, target="outcome").to_text()
    assert [f["column"] for f in json.loads(text)["features"]] == ["age", "ward", "seen", "dose"]
    assert "isolation" not in text.lower() and "example.org" not in text
    assert karakasa.train(rows, target="ward").labels == ("East", "North", "West")


def test_repeated_visits_do_not_flatter_the_quality():
    rng = np.random.default_rng(0)
    each = pl.DataFrame(rng.normal(size=(60, 50))).with_columns(y=np.arange(60) % 2)
    visits = pl.concat([each.with_row_index("who")] * 5)
    assert karakasa.train(visits, target="y", person="who").quality.accuracy < 0.75
    assert karakasa.train(visits.drop("who"), target="y").quality.accuracy > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.head(500), "is for 600 rows"),
        (lambda t: t.drop("dose"), "no column 'dose'"),
        (lambda t: t.with_columns(pl.col("age") * 2), "'age' has other values"),
        (lambda t: patients(), "groups"),
    ],
)
def test_a_stale_manifest_is_refused(release, change, message, tmp_path):
    change(release.frame).write_csv(release.save(tmp_path / "release.csv"))
    with pytest.raises(InputError, match=message):
        karakasa.train(tmp_path / "release.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Add --target"),
        (["--target", "outcom"], "Did you mean 'outcome'"),
        (["--target", "outcome", "--model", "linear"], "predicts a number"),
        (["--target", "outcome", "--model", "robust-svm"], "Give --radius"),
        (["--target", "outcome", "--radius", "1"], "does not apply"),
        (["--target", "outcome", "--max-depth", "1"], "does not apply"),
        (["--target", "outcome", "--model", "robust-svm", "--radius", "nan"], "finite"),
        (["--target", "dose", "--model", "svm"], "--model linear"),
        (["--target", "seen"], "Choose another target"),
    ],
)
def test_bad_options_are_refused(arguments, message, cli, tmp_path):
    patients().write_csv(tmp_path / "in.csv")
    outcome = cli("train", tmp_path / "in.csv", "-o", tmp_path / "model.json", *arguments)
    assert outcome.status == 2 and message in outcome.err
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.drop("age"), "needs 'age'"),
        (NEW.with_columns(age="ward"), "'age'"),
        (NEW.with_columns(prediction=1), "already has a column"),
    ],
)
def test_rows_that_do_not_fit_are_refused(model, rows, message, cli, tmp_path):
    rows.write_csv(tmp_path / "in.csv")
    saved = model.save(tmp_path / "model.json")
    outcome = cli("predict", saved, tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert outcome.status == 2 and message in outcome.err


def test_a_damaged_model_is_refused(model, tmp_path):
    fields = {**model.model_dump(mode="json"), "weights": [[1.0]]}
    (tmp_path / "model.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match="not a valid model"):
        karakasa.load_model(tmp_path / "model.json")


def test_the_first_format_still_opens(samples):
    """Scores: (age - 50) / 10, then +3 for the prefix 021, -3 for a blank, and -1."""
    rows = pl.DataFrame({"age": [70, 50, 50, 70], "postcode": ["99999", "02138", "02139", None]})
    stored = karakasa.load_model(samples / "learning" / "linear-v1.json")
    assert list(stored.predict(rows)) == ["yes", "yes", "no", "no"]


def test_predicting_loads_no_heavy_library(model, tmp_path):
    NEW.write_csv(tmp_path / "in.csv")
    model.save(tmp_path / "model.json")
    code = (
        "import sys; from karakasa.cli.app import run;"
        "assert run('predict model.json in.csv -o out.csv'.split()) == 0;"
        "assert not {'sklearn', 'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)

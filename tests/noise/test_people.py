"""A person's rows must not each spend epsilon."""

import json

import polars as pl
import pytest

import karakasa
from karakasa.errors import InputError

SCHEMA = "version = 1\n[columns.age]\nrange = [20, 80]\n[columns.ill]\nvalues = ['no', 'yes']\n"
VISITS = pl.DataFrame(
    {"patient_id": [f"P{n % 40}" for n in range(200)], "age": 50, "ill": ["no", "yes"] * 100}
)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "schema.toml").write_text(SCHEMA)
    VISITS.write_csv("visits.csv")
    return tmp_path


@pytest.mark.parametrize("command", ["noise apply", "noise simulate --seed 1"])
@pytest.mark.parametrize(("option", "rows"), [("--person patient_id", 40), ("--count-rows", 200)])
def test_noise_needs_to_be_told(cli, files, command, option, rows):
    words = f"{command} visits.csv --schema schema.toml --epsilon 1 -o out.csv".split()
    refused = cli(*words)
    assert refused.status == 2 and "--person 'patient_id'" in refused.err
    assert not (files / "out.csv").exists()
    assert cli(*words, *option.split()).status == 0
    assert pl.read_csv("out.csv").height == rows
    assert json.loads(next(files.glob("*.manifest.json")).read_text())["rows"] == rows


def test_collected_reports_are_one_a_person(files):
    options = {"schema": "schema.toml", "epsilon": 1}
    randomize = karakasa.noise.Respondent(**options).randomize
    reports = [randomize(row) | {"patient_id": row["patient_id"]} for row in VISITS.to_dicts()]
    with pytest.raises(InputError, match="repeats"):
        karakasa.noise.collect(reports, **options)
    assert karakasa.noise.collect(reports, **options, person="patient_id").manifest.rows == 40


def test_a_bad_cell_is_refused_whichever_row_is_drawn(files):
    bad = VISITS.with_columns(VISITS["ill"].clone().scatter(150, "maybe"))
    with pytest.raises(InputError, match="row 151"):
        karakasa.noise.apply(bad, schema="schema.toml", epsilon=1, person="patient_id")


def test_private_training_gives_a_person_one_vote(cli, files):
    # By rows nearly everyone is ill, and by people nearly nobody.
    ids = ["P0"] * 400 + [f"P{n}" for n in range(1, 41)]
    frame = pl.DataFrame({"patient_id": ids, "age": 50, "ill": ["yes"] * 400 + ["no"] * 40})
    frame.write_csv("visits.csv")
    command = "train visits.csv --target ill --schema schema.toml -o model.json --epsilon 1000"
    assert "--person 'patient_id'" in cli(*command.split()).err
    for option, label in ("--person patient_id", "no"), ("--count-rows", "yes"):
        assert cli(*command.split(), *option.split()).status == 0
        assert karakasa.load_model("model.json").predict(frame)[0] == label
    with pytest.raises(InputError, match="only to trees and with --epsilon"):
        karakasa.train(frame, target="ill", count_rows=True)

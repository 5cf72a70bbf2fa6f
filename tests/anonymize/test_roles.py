import tomllib

import numpy as np
import polars as pl
import pytest

import karakasa
from karakasa.anonymity.plan import Plan
from karakasa.anonymity.release import ReleaseManifest
from karakasa.errors import InputError
from tests.anonymize.oracle import fewest_different, smallest_group


@pytest.fixture
def export(patients):
    number = pl.int_range(300)
    return patients.with_columns(
        row=number + 1,
        contact=pl.format("person{}@example.org", number),
        notes=pl.format("Please call the family on 555-01{} about the results", number % 90 + 10),
    )


def test_identifiers_and_free_text_are_dropped_and_named(export, patients):
    release = karakasa.anonymize(export, target="outcome")
    assert release.table.columns == patients.columns
    for name in ("row", "contact", "notes"):
        assert any(note.startswith("Dropped") and name in note for note in release.notes)


def test_with_quasi_every_column_without_a_role_is_dropped(export):
    release = karakasa.anonymize(export, quasi=[" AGE ", "Region"], keep="smoker")
    assert release.table.columns == ["age", "region", "smoker"]
    assert "Dropped weight, born, outcome (given no role)." in release.notes


@pytest.mark.parametrize("role", ["keep", "sensitive", "target"])
@pytest.mark.parametrize("column", ["row", "contact", "notes"])
def test_an_identifier_is_not_released_unchanged(export, role, column):
    with pytest.raises(InputError, match=r"looks like an identifier.*reviewed = true"):
        karakasa.anonymize(export, **{role: column})


def test_a_plan_can_overrule_that(export):
    columns = {"age": {"role": "quasi"}, "notes": {"role": "keep", "reviewed": True}}
    assert karakasa.anonymize(export, plan=Plan(columns=columns)).table.columns == ["age", "notes"]


def test_a_column_has_one_role(patients):
    with pytest.raises(InputError, match="both --quasi and --keep"):
        karakasa.anonymize(patients, quasi="age,region", keep="age")


def test_by_default_no_group_shares_one_diagnosis():
    age = np.arange(200) // 4 + 20
    data = pl.DataFrame({"age": age, "Diagnosis": np.where(age % 10 < 5, "asthma", "gout")})
    release = karakasa.anonymize(data)
    truth = data["Diagnosis"].gather(release.review.source_rows)
    assert fewest_different(release.table, data.columns, truth) == 2
    assert smallest_group(release.table, data.columns) >= 5


def test_an_unedited_plan_replays_the_default(cli, examples, tmp_path):
    source, plan = examples / "visits.xlsx", tmp_path / "plan.toml"
    columns = {c["name"]: c for c in cli("inspect", source, "-o", plan, "--json").json["columns"]}
    assert columns["patient_id"]["role"] == "person"
    assert columns["birth_date"]["kind"] == "date"
    assert {columns[name]["role"] for name in ("visit_no", "name", "phone", "notes")} == {"drop"}
    assert karakasa.anonymize(source, plan=plan).table.equals(karakasa.anonymize(source).table)


def test_inspect_counts_blanks_and_uniqueness():
    (profile,) = karakasa.inspect(pl.DataFrame({"x": [7, 7, 3, 9, None]})).columns
    assert (profile.blanks, profile.distinct, profile.uniqueness) == (1, 3, 0.5)


def test_any_header_survives_a_plan(tmp_path):
    names = ['a"b', "年齢", "x.y", "[columns]\nrole = 1", "*", "^a.*$"]
    data = pl.DataFrame({name: [1, 9, 4, 6, 2, 2, 8, 7] for name in names})
    plan = karakasa.inspect(data).save_plan(tmp_path / "plan.toml")
    assert (
        list(tomllib.loads(plan.read_text("utf-8"))["columns"])
        == karakasa.anonymize(data, k=2, plan=plan).table.columns
    )


def test_options_win_over_the_plan_and_new_columns_stay_out(patients):
    plan = Plan(k=3, columns={"age": {"role": "quasi"}, "gone": {"role": "drop"}})
    release = karakasa.anonymize(patients, k=20, plan=plan, target="outcome")
    assert release.table.columns == ["age", "outcome"]
    assert smallest_group(release.table, ["age"]) >= 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 1\nkay = 5", "kay"),
        ("version = 2", "Upgrade"),
        ("k = 5", "version = 1"),
        ("version = 1\n[columns.age]\nrole = 'qasi'", "columns.age.role"),
        ("version = 1\n[columns.agee]\nrole = 'quasi'", "Did you mean 'age'"),
        ("version = 1\nk = ", "not a plan"),
    ],
)
def test_a_faulty_plan_names_its_fault(patients, tmp_path, text, message):
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        karakasa.anonymize(patients, plan=tmp_path / "plan.toml")


def test_version_1_files_open(samples):
    plan = Plan.load(samples / "anonymize" / "plan-v1.toml")
    assert (plan.k, plan.t, plan.reading.dates) == (7, 0.3, "dmy")
    assert plan.columns["age"].hierarchy == samples / "anonymize" / "age.csv"
    assert plan.columns["ward"].reviewed
    for name in ("cluster", "generalize"):
        path = samples / "anonymize" / f"{name}-v1.manifest.json"
        assert ReleaseManifest.load(path).to_text() == path.read_text("utf-8")

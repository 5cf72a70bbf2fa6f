"""The preset, from a plan to the final table."""

import datetime

import numpy as np
import polars as pl
import pytest

import karakasa
from karakasa.anonymity import safe_harbor
from karakasa.anonymity.auditing.spans import read_span
from karakasa.anonymity.plan import Plan
from karakasa.errors import CheckFailedError, InputError
from karakasa.reports.release import reviewer_report
from karakasa.tables.identifiers import recognise

AS_OF = datetime.date(2025, 6, 1)
POPULATION = pl.DataFrame(
    {"zip": ["02138", "02139", "03601", "10001"], "population": [15_000, 5_001, 20_000, 90_000]}
)


def applied(columns, **options):
    frame = pl.DataFrame(columns)
    findings = {column.name: recognise(column.name, column) for column in frame}
    return safe_harbor.apply(frame, findings, frame.columns, **{"as_of": AS_OF, **options})


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("Age", [89, 90, 104, None], [89, 90, 90, None]),
        ("ageAtDeath", [89.5, 90.5], [89.5, 90]),
        ("age_months", [1079, 1200], [1079, 1080]),
        ("年齢", [45, 97], [45, 90]),
        (
            "age_group",
            ["80-84", "85-94", "95+", "101", "[90-100)", "<100", "unknown"],
            ["80-84", "[85, inf)", "[90, inf)", "[90, inf)", "[90, inf)", "*", "unknown"],
        ),
        ("birth_year", [1920, 1935, 1936, 9999, 1990], [1935, 1935, 1936, None, 1990]),
        ("dob", [datetime.date(1920, 2, 3), datetime.date(1980, 5, 6), None], [1935, 1980, None]),
        ("seen", [datetime.datetime(2024, 2, 3, 4, 5)], [2024]),
        ("visit_date", [20240131, 20230101], [2024, 2023]),
        ("admitted", [20240131, 20230101], [2024, 2023]),
        ("patientage", [45, 97], [45, 90]),
        ("AGEDX", [45, 97], [45, 90]),
        ("yod", [1930, 2020], [1935, 2020]),
        ("birth_decade", [1920, 1990], [1935, 1990]),
        ("price", [20240131, 19995000], [20240131, 19995000]),
        ("state", ["MA", "NY"], ["MA", "NY"]),
        ("employer_size", [10, 500], [10, 500]),
        ("average", [95, 120], [95, 120]),
        ("stage", [95, 120], [95, 120]),
        ("hours-per-week", [95, 40], [95, 40]),
        ("cost_per_year", [1900, 2100], [1900, 2100]),
        ("year_income", [190_000, 210_000], [190_000, 210_000]),
        ("age_over_65", [True, False], [True, False]),
        ("stay_days", [1, 400], [1, 400]),
    ],
)
def test_ages_and_dates(name, before, after):
    found = applied({name: before})
    assert (found.frame[name].to_list(), found.dropped) == (after, {})
    found.check(found.frame)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("birth_month", [1, 12]),
        ("誕生月", [1, 12]),
        ("year_of_birth", [20, 85]),
        ("period", ["2024-01", "2024-02"]),
        ("outcome", ["alive", "alive", "died 3 March 2021"]),
        ("arrived", [datetime.time(3, 4), datetime.time(5, 6)]),
        ("age", [14_600, 36_000]),
        ("age_over_95", [0, 1]),
        ("county", ["Alder", "Birch"]),
        ("zip", ["02138", "10001"]),
        ("employer", ["Acme", "Globex"]),
        ("fips", [25017, 25025]),
        ("census_block", [1001, 1002]),
        ("geohash", ["drt2z", "drt3b"]),
        ("birthplace", ["Alder", "Birch"]),
        ("serial_number", ["A1", "B2"]),
        ("death_date", ["unknown", "3 Jan"]),
        ("admission_hour", [3, 14]),
    ],
)
def test_what_cannot_be_coarsened_is_dropped(name, values):
    assert list(applied({name: values}).dropped) == [name]


def test_an_event_after_the_reference_date_moves_the_pooled_year():
    found = applied({"yob": [1912], "seen": [AS_OF]}, as_of=datetime.date(2000, 1, 1))
    assert found.frame["yob"].to_list() == [1935]


@pytest.mark.parametrize(
    "codes",
    [["02138", "03601", "10001-1234", "99501", None], [2138, 3601, 100011234, 99501, None]],
)
def test_only_areas_of_more_than_20000_keep_three_digits(codes):
    found = applied({"zip": codes}, population=POPULATION)
    assert found.frame["zip"].to_list() == ["021", "000", "100", "000", None]


@pytest.mark.parametrize(
    "population",
    [
        pl.concat([POPULATION, POPULATION]),
        POPULATION.drop("zip"),
        POPULATION.with_columns(zip=pl.lit("x")),
    ],
)
def test_a_doubtful_population_table_is_refused(population):
    with pytest.raises(InputError, match="population table"):
        applied({"zip": ["02138"]}, population=population)


@pytest.mark.parametrize(
    "fault",
    [
        {"age": [91]},
        {"age": ["90-94"]},
        {"dob": [1934]},
        {"dob": ["[1930, 1940)"]},
        {"dob": [AS_OF]},
        {"zip": ["036"]},
        {"zip": ["{021 | 036}"]},
        {"zip": ["0213*"]},
        {"city": ["Alder"]},
    ],
    ids=str,
)
def test_the_final_check_can_fail(fault):
    source = {"age": [95], "dob": [AS_OF], "zip": ["02138"], "city": ["Alder"]}
    preset = applied(source, population=POPULATION)
    preset.check(preset.frame.drop("city"))
    with pytest.raises(CheckFailedError, match=next(iter(fault))):
        preset.check(pl.DataFrame(fault))


@pytest.fixture(scope="module")
def elders():
    random = np.random.default_rng(1)
    ages = random.integers(70, 106, 240)
    return pl.DataFrame(
        {
            "mrn": [f"M{number:05}" for number in range(240)],
            "fax": [f"(402) 555-{number:04}" for number in range(240)],
            "age": ages,
            "birth_date": [datetime.date(2025 - age, 3, 4) for age in ages.tolist()],
            "zip": random.choice(["02138", "03601", "10001"], 240),
            "discharged": [datetime.date(2024, 1 + row % 12, 5) for row in range(240)],
            "spouse_age": ages[::-1],
            "outcome": random.choice(["home", "ward"], 240),
        }
    )


@pytest.mark.parametrize("method", ["cluster", "generalize", "lattice"])
def test_pools_survive_every_method(elders, tmp_path, method):
    POPULATION.write_csv(tmp_path / "population.csv")
    roles = dict.fromkeys(["age", "birth_date", "zip"], "quasi")
    roles |= {"discharged": "keep", "spouse_age": "sensitive", "outcome": "target"}
    columns = {name: {"role": role} for name, role in {**roles, "mrn": "pseudonym"}.items()}
    population = tmp_path / "population.csv"
    plan = Plan(preset="safe-harbor", as_of=AS_OF, population=population, columns=columns)
    release = karakasa.anonymize(elders, 8, plan=plan, method=method)

    final, source = release.frame, elders[release.review.source_rows]
    assert (set(final["discharged"]), final["spouse_age"].max()) == ({2024}, 90)
    assert "036" not in "".join(final["zip"])
    if method == "cluster":
        assert (final["age"].max(), final["birth_date"].min()) == (90, 1935)
    else:
        true = {"age": source["age"], "birth_date": source["birth_date"].dt.year()}
        for name, values in true.items():
            for label, value in zip(final[name], values, strict=True):
                low, high = read_span(label)
                assert low <= value <= high
    model = karakasa.train(release, target="outcome")
    assert len(model.predict(release.review.original)) == elders.height

    kinds = {one.letter: dict(one.columns) for one in release.review.safe_harbor.dispositions}
    assert "".join(kinds) == "ABCDEFGHIJKLMNOPQR"
    assert (kinds["E"], kinds["H"]) == (
        {"fax": "not released"},
        {"mrn": "replaced by a random code"},
    )
    assert list(kinds["C"]) == ["age", "birth_date", "discharged", "spouse_age"]
    if method == "generalize":
        assert "1935 stands for that year or earlier" in reviewer_report(release)


def test_a_given_hierarchy_has_its_last_band_opened(elders, tmp_path):
    lines = (f"{age};{age // 10}0-{age // 10}9;*\n" for age in range(70, 110))
    (tmp_path / "age.csv").write_text("".join(lines))
    plan = Plan(preset="safe-harbor", columns={"age": {"role": "quasi"}})
    hierarchy = {"age": tmp_path / "age.csv"}
    release = karakasa.anonymize(elders, 40, plan=plan, method="lattice", hierarchy=hierarchy)
    assert set(release.frame["age"]) == {"70-79", "80-89", "[90, inf)"}

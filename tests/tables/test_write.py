import csv
import resource
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import karakasa
from karakasa.errors import InputError, OutputError
from karakasa.tables.read import read_table
from karakasa.tables.table import kind_of
from karakasa.tables.write import check_format, write_table

FORMATS = ["csv", "tsv", "xlsx", "parquet"]
RUNNABLE = ["=1+1", "+a", "-a", "@SUM(A1)", "＝2", "'=quoted", "-1+2", '=a,"b"\nc']
LABELS = [
    "<=50K",
    "[20, 30)",
    "*",
    "-",
    "-5",
    "it's",
    "<r><t>x</t></r>",
    "{=A1}",
    "http://a.example",
]


def saved(frame, path):
    write_table(frame, path)
    return read_table(path).frame


@pytest.mark.parametrize("suffix", FORMATS)
def test_values_come_back(tmp_path, suffix):
    moments = pl.Series([datetime(2020, 1, 2, 3, 4, 5, 678_000), datetime(2020, 6, 2)])
    frame = pl.DataFrame(
        {
            "n": [-5, None],
            "id": [2**53 + 1, 1],
            "x": [0.1 + 0.2, -1e-12],
            "thousandths": [1.234, 2.345],
            "zip": ["02138", "10001"],
            "day": [date(2020, 1, 2), None],
            "old": [date(1850, 1, 2), date(1900, 1, 1)],
            "at": moments,
            "fine": moments + timedelta(microseconds=1),
            "zoned": moments.dt.replace_time_zone("Asia/Tokyo"),
            "label": ["Yes", "No"],
        }
    )
    assert saved(frame, tmp_path / f"a.{suffix}").rows() == frame.rows()


VALUES = {
    pl.Int64: st.integers(-(2**63), 2**63 - 1),
    pl.Float64: st.floats(allow_nan=False, allow_infinity=False),
    pl.Decimal(12, 2): st.decimals(-(10**9), 10**9, places=2),
    pl.Date: st.dates(),
    pl.Datetime("us"): st.datetimes(),
    pl.Datetime("ms", "UTC"): st.integers(-(10**12), 10**13),
    pl.Datetime("ns"): st.integers(-(10**18), 10**18),
    pl.Time: st.times(),
    pl.Duration("us"): st.timedeltas(timedelta(days=-99_999), timedelta(days=99_999)),
    pl.Duration("ns"): st.integers(-(10**18), 10**18),
    pl.Boolean: st.booleans(),
    pl.String: st.sampled_from([*RUNNABLE, "<=50K", "[20, 30)", "02138"]),
}


def comparable(column):
    """A file of cells keeps each value and its kind, but not its width."""
    if column.dtype == pl.Date:
        return column.cast(pl.Datetime).to_list()
    return column.cast(
        {pl.Boolean: pl.String, pl.Decimal: float}.get(type(column.dtype), column.dtype)
    ).to_list()


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=10, phases=[Phase.generate])  # shrinking twelve columns takes minutes
@given(rows=st.lists(st.tuples(*VALUES.values()), min_size=1, max_size=4))
def test_every_kind_comes_back(tmp_path_factory, suffix, rows):
    schema = {f"column {name}": dtype for name, dtype in zip("abcdefghijkl", VALUES, strict=True)}
    frame = pl.DataFrame(rows, schema, orient="row").with_columns(n=1)
    frame = pl.concat([frame, frame.clear(1).with_columns(n=7)])
    back = saved(frame, tmp_path_factory.getbasetemp() / f"kinds.{suffix}")
    for before, after in zip(frame, back, strict=True):
        assert (kind_of(after.dtype), comparable(after)) == (
            kind_of(before.dtype),
            comparable(before),
        )
        if before.dtype.is_temporal():  # Python's own values stop at microseconds
            assert after.cast(before.dtype).equals(before)


@pytest.mark.parametrize("suffix", FORMATS)
def test_text_comes_back(tmp_path, suffix):
    frame = pl.DataFrame({"=head": [*RUNNABLE, *LABELS], "n": 1})
    assert saved(frame, tmp_path / f"a.{suffix}").equals(frame)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "columns",
    [
        {"a": [None, 1, None], "b": [None, "x", None]},
        {"a": [None, 1, 2], "b": [None, 1.5, None]},
        {"a": ["x", "x", "Report writer", "Report writer"], "b": [1, 1, None, None]},
        {"days in bed": [None, 1, 2, 3, None]},
        {"a": ["x;y", "x;z", None]},
        {"a": ["*", "1", "2", "2"], "b": ["*", "1", "2", "2"]},
    ],
)
def test_no_record_is_lost(tmp_path, suffix, columns):
    frame = pl.DataFrame(columns)
    assert saved(frame, tmp_path / f"a.{suffix}").equals(frame)


@given(st.lists(st.text("a'=-@,;\"\n\r\t x", max_size=5).map(str.strip), min_size=1, max_size=6))
def test_any_label_comes_back(tmp_path_factory, labels):
    frame = pl.DataFrame({"label": [label or None for label in labels], "n": 1})
    assert saved(frame, tmp_path_factory.getbasetemp() / "labels.csv").equals(frame)


def test_csv_as_another_program_sees_it(tmp_path):
    frame = pl.DataFrame({"=head": [*RUNNABLE, *LABELS], "n": -5, "day": datetime(2020, 1, 2)})
    write_table(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    assert header == ["'=head", "n", "day"]
    texts = [*(f"'{text}" for text in RUNNABLE), *LABELS]
    assert rows == [[text, "-5", "2020-01-02"] for text in texts]


def test_a_workbook_as_another_program_sees_it(tmp_path):
    frame = pl.DataFrame({"=head": [*RUNNABLE, *LABELS], "money": Decimal("-1.50")})
    frame = frame.with_columns(single=pl.lit(0.1, pl.Float32), flag=True, day=date(2020, 1, 2))
    write_table(frame, tmp_path / "a.xlsx")
    text, *others = openpyxl.load_workbook(tmp_path / "a.xlsx").active.columns
    assert [cell.value for cell in text] == ["=head", *RUNNABLE, *LABELS]
    assert {(cell.data_type, cell.hyperlink) for cell in text} == {("s", None)}
    assert [column[1].value for column in others] == [-1.5, 0.1, True, datetime(2020, 1, 2)]


def test_any_character_in_a_workbook(tmp_path):
    texts = ["a&b<c>]]>", "a\x00\x07b", "a\r\nb\tc", "_x0041_", "_x005F_x0041_", "a\uffffb"]
    frame = pl.DataFrame({"a&<b": texts, "n": 1})
    assert saved(frame, tmp_path / "a.xlsx").equals(frame)
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx", read_only=True).active
    assert (sheet.max_row, sheet.max_column, sheet["A1"].font.bold) == (7, 2, True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_release_of_durations_can_be_trained_on(tmp_path, suffix):
    stays = [timedelta(hours=7 * at) for at in range(40)]
    frame = pl.DataFrame({"stay": stays, "long": ["no"] * 20 + ["yes"] * 20})
    karakasa.anonymize(frame, k=4, l=1, target="long").save(tmp_path / f"a.{suffix}")
    model = karakasa.train(tmp_path / f"a.{suffix}", target="long")
    assert list(model.predict(frame[[0, -1]])) == ["no", "yes"]


def test_unused_levels_are_not_written(tmp_path):
    frame = pl.DataFrame({"x": pl.Series(["usual"], dtype=pl.Enum(["rare", "usual"]))})
    write_table(frame, tmp_path / "a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet").dtypes == [pl.String]


def test_refusals_leave_nothing(tmp_path):
    frame = pl.DataFrame({"x": ["a" * 40_000]})
    with pytest.raises(InputError, match=r"\.csv, \.tsv, \.xlsx, \.parquet"):
        write_table(frame, tmp_path / "a.xls")
    with pytest.raises(InputError, match="32,767"):
        write_table(frame, tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="1,048,575"):
        check_format("a.XLSX", 1_048_576)
    with pytest.raises(OutputError):
        write_table(frame, tmp_path / "a.csv", beside={tmp_path / "missing" / "b": ""})
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_an_output_error(tmp_path):
    script = f"""
import polars as pl
from karakasa.errors import OutputError
from karakasa.tables.write import write_table
for suffix in {FORMATS}:
    try:
        write_table(pl.DataFrame({{"x": pl.int_range(20_000, eager=True).hash()}}), "a." + suffix)
    except OutputError:
        print(suffix)
"""
    done = subprocess.run(
        [sys.executable, "-Bc", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert (done.stdout.split(), done.stderr) == (FORMATS, "")
    assert list(tmp_path.iterdir()) == []

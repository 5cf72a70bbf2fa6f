"""A table that is read in parts is the table that is read whole."""

from operator import attrgetter

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from karakasa.errors import InputError
from karakasa.tables.identifiers import recognise_all
from karakasa.tables.large import typing
from karakasa.tables.large.budget import Budget, machine_bytes
from karakasa.tables.large.choosing import is_large
from karakasa.tables.large.judging import findings_of
from karakasa.tables.large.table import open_large
from karakasa.tables.read import read_table

ROWS = 2400


def untidy_lines():
    """Each column shows what it is only in its last rows."""
    rng = np.random.default_rng(0)
    yield from ["Export of visits", "", "day;size;code;sex;remark;count;"]
    for row in range(ROWS):
        late = row > ROWS - 20
        day = f"{13 if late else rng.integers(1, 13):02}/{rng.integers(1, 13):02}/2020"
        size = "1,5" if late else "n/a" if row % 700 == 0 else f"{rng.integers(1, 9)}"
        code = "02138" if late else f"{rng.integers(10_000, 99_999)}"
        sex = "male " if row < 600 else "Male" if row % 2 else "Fémale"
        remark = '"two\r\nlines; ""quoted"""' if row % 3 else "plain"
        yield f"{day};{size};{code};{sex};{remark};{row % 7};"
        if row % 1000 == 500:
            yield ";;;;;;"
    yield "Printed on 2 May"


def read_in_parts(path):
    table = open_large(path, "1MB")
    assert len(table.parts) > 3
    return pl.concat(table.parts.frames()), table.head.notes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_an_untidy_file(tmp_path, encoding):
    path = tmp_path / "untidy.csv"
    path.write_bytes("\r\n".join(untidy_lines()).encode(encoding))
    whole, (frame, notes) = read_table(path), read_in_parts(path)
    assert frame.height == ROWS
    assert_frame_equal(frame, whole.frame)
    assert set(notes) == set(whole.notes)


def rows_of(early, late, foot=(), change_at=ROWS // 2):
    """Three columns, of which the last is written in one way and then in another."""
    cells = ((early if row < change_at else late).format(row) for row in range(ROWS))
    lines = (f"{row % 50},{'FM'[row % 2]},{cell}" for row, cell in enumerate(cells))
    return "\n".join(["age,sex,seen", *lines, *foot])


def outcome(read):
    try:
        frame, notes = read()
    except InputError as error:
        return str(error)
    return frame.schema, frame.rows(), set(notes)


AWKWARD = {
    "unlabelled totals": rows_of("{}", "{}", [f"{49 * ROWS // 2},,{sum(range(ROWS))}"]),
    "a mean": rows_of("{}", "{}", [f",Average,{(ROWS - 1) / 2}"]),
    "a last record that looks like a total": rows_of("total", "part", [",,total"], 5),
    "a footer above many empty rows": rows_of("{}", "{}", ["Total,,12", *[",,"] * 9000]),
    "summer time": rows_of("2020-03-01T10:00:00+01:00", "2020-04-01T10:00:00+02:00"),
    "limits that fill whole parts": rows_of("{}.5", "<0.5"),
    "blank words that fill whole parts": rows_of("n/a", "{}"),
    "a late word among numbers": rows_of("{}", "see notes", change_at=ROWS - 3),
    "an inch mark above line breaks": rows_of("5'10\"", '"a\nb\nc"', change_at=1),
    "two kinds of line ending": rows_of("{}", "{}").replace("\n", "\r", 1),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_file_gives_the_same_table_notes_or_error(tmp_path, case):
    (path := tmp_path / "awkward.csv").write_bytes(AWKWARD[case].encode())
    whole = outcome(lambda: attrgetter("frame", "notes")(read_table(path)))
    assert outcome(lambda: read_in_parts(path)) == whole


@pytest.mark.parametrize("odd", ["2020-02-30 10:00:00", "2020-02-03 10:00:00.123456789"])
def test_a_cell_that_the_digest_misses_still_decides_its_column(tmp_path, monkeypatch, odd):
    monkeypatch.setattr(typing, "_thinned", lambda tally: tally.sort("row").head(50))
    times = [f"2020-01-01 10:{row // 60:02}:{row % 60:02},{row % 7}" for row in range(ROWS)]
    times[2000] = f"{odd},1"
    (path := tmp_path / "times.csv").write_text("\n".join(["seen,count", *times]))
    whole = outcome(lambda: attrgetter("frame", "notes")(read_table(path)))
    assert outcome(lambda: read_in_parts(path)) == whole


@pytest.mark.parametrize("rows", [3000, 450_000], ids=["a column fits", "none does"])
def test_identifiers_are_those_of_the_whole_table(rows):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "x": rng.permutation(rows),
            "y": rng.permutation(rows) // 5 + 1,
            "z": rng.normal(5000, 900, rows).astype(int),
            "w": rng.choice(["seen in the clinic and sent home with no further care", "no"], rows),
        }
    ).with_columns(w=pl.when(pl.col("z") > 7500).then("w").otherwise(pl.lit("no")))
    table = open_large(frame, "1MB" if rows < 10_000 else "40MB")
    assert findings_of(table, frame.columns) == recognise_all(frame)
    assert list(recognise_all(frame)) == ["x", "y"]


def test_a_stray_quote_and_a_ragged_line_far_down(tmp_path):
    lines = ["height,n", "5'10\",0", *(f"short,{n}" for n in range(ROWS))]
    path = tmp_path / "heights.csv"
    path.write_text("\n".join(lines))
    assert_frame_equal(read_in_parts(path)[0], read_table(path).frame)
    lines[2000] += ",extra"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match="Line 2,001 of"):
        read_in_parts(path)


def test_a_folder_of_parquet_files_with_keys(visits, tmp_path, cli):
    folder = tmp_path / "visits"
    for (region,), rows in visits.group_by("region"):
        (folder / f"region={region}").mkdir(parents=True)
        rows.drop("region").write_parquet(folder / f"region={region}" / "0.parquet")
    (folder / "_SUCCESS").touch()
    whole = read_table(folder).frame
    assert_frame_equal(whole.select(visits.columns).sort("mark"), visits.sort("mark"))
    assert_frame_equal(read_in_parts(folder)[0], whole)
    assert "part of that table" in cli("anonymize", folder, "-o", folder / "out.parquet").err
    visits.select("age").write_parquet(folder / "stray.parquet")
    with pytest.raises(InputError, match="same columns"):
        read_table(folder)


def test_the_budget_decides(visits, tmp_path):
    visits.write_csv(path := tmp_path / "visits.csv")
    assert [is_large(path, memory) for memory in (None, "1 GiB", "1mb")] == [False, False, True]
    assert Budget.of("1.5GB").total == 1_500_000_000
    for wrong in "lots", "2", -1:
        with pytest.raises(InputError, match="--memory"):
            is_large(path, wrong)


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/jobs/one", "jobs/memory.max"), ("4:memory:/one", "memory/one/memory.limit_in_bytes")],
)
def test_a_control_group_limits_the_default(tmp_path, membership, file):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("300000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert machine_bytes(tmp_path, tmp_path) == 300_000_000

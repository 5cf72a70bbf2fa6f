"""Polars' reading is used only where it equals the csv module's."""

import random

import polars as pl
import pytest

from karakasa.errors import InputError
from karakasa.tables.kinds import decide, labels
from karakasa.tables.read import read_table
from karakasa.tables.source import TableFile
from karakasa.tables.sources import census, delimited

CELLS = [
    *("", " ", "007", " 007", '"007"', "\t01", "-07", "+7", "+819012345678", "7 ", "-0", "7.0"),
    *("1e3", ".5", "5.", "02.5", "1.234", "NaN", "inf", "n/a", "9007199254740993", "1" * 20),
    *('""', '"a,b"', '"a;b"', '"x\n01"', '"a ""b"""', '5" x', ' "a,b"', '"a"b', '"', "a\rb"),
    *(
        "a,b",
        "a;b",
        "\n",
        "Total",
        "Subtotal",
        "a 01",
        "+07",
        "(07",
        "7,",
        "é",
        "1,5",
        '"1,5"',
        "\0",
        "\x0c1",
    ),
]
ENDINGS = ["", "\n", "\n\n", "\nTotal,,,\n", "\n,,,\n", "\nSource: a register", "\n7", "\n7,7"]


def outcome(path):
    try:
        table = read_table(path)
    except InputError as error:
        return str(error)
    return table.frame.schema, table.frame.rows(), table.notes


def damaged_file(rng):
    rows = [[str(at), f"{at}.5", rng.choice(["x", "02138"]), str(at % 3)] for at in range(8)]
    for _ in range(rng.randrange(3)):
        rng.choice(rows)[rng.randrange(4)] = rng.choice(CELLS)
    if rng.random() < 0.15:
        rng.choice(rows).pop()
    separator = rng.choice(",;")
    columns = slice(at := rng.randrange(4), at + 1) if rng.random() < 0.25 else slice(None)
    rows.insert(0, ["id", "size", "label", "group"])
    text = "\n".join(separator.join(row[columns]) for row in rows)
    text += rng.choice(ENDINGS).replace(",", separator)
    return text.replace("\n", rng.choice(["\n", "\r\n"])).encode()


def test_both_paths_agree(tmp_path, monkeypatch, cases=150):
    # A short head and small blocks put the damage past what the types are guessed from.
    monkeypatch.setattr(delimited, "HEAD_ROWS", 3)
    monkeypatch.setattr(census, "_BLOCK", 48)
    path, rng, quick = tmp_path / "table.csv", random.Random(0), []
    read_quickly = delimited.read_quickly

    def watched(*arguments):
        quick.append(read_quickly(*arguments))
        return quick[-1]

    for _ in range(cases):
        path.write_bytes(content := damaged_file(rng))
        monkeypatch.setattr(delimited, "read_quickly", watched)
        found = outcome(path)
        monkeypatch.setattr(delimited, "read_quickly", lambda *_: None)
        assert found == outcome(path), content
    assert sum(body is not None for body in quick) > cases / 3


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_clean_file_is_typed_as_it_is_parsed(tmp_path, ending):
    path = tmp_path / "table.csv"
    lines = ["n,x,zip,food,at", *['0,1.5,02138,"a, b",2020-01-02 03:04:05'] * 20_000, ""]
    path.write_bytes(ending.join(lines).encode())
    body = delimited.read_quickly(delimited.Layout.of(TableFile(path)))
    assert body.records.dtypes == [pl.Int64, pl.Float64, pl.String, pl.String, pl.String]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("{at}", ["-0", "007", "1.0", "1.5", "n/a", "9" * 19, "19800401"]),
        ("{at}.25", ["1", "1e3", "1,5", "02.5", "inf", "9" * 19]),
        (
            "{year}-01-31",
            [
                "2023-02-30",
                "2023-2-3",
                " 2023-2-03",
                "+023-02-03",
                "-023-02-03",
                "2023-02- 3",
                "0001-01-01",
                "2023-01-31 03:04:05",
            ],
        ),
        (
            "{year}-01-31T03:04:05",
            ["2023-01-31T24:00:00", "2023-01-31T25:00:00", "2023-01-31T23:59:60", "2023-01-31"],
        ),
        ("{at}AB", ["7AB."]),
        ("P{at}", ["p7", "P7 ", "Ｐ7", "#N/A", "'=1", ""]),
    ],
)
def test_short_cuts_for_clean_columns_agree_with_the_general_rules(monkeypatch, usual, odd):
    def typed(cells):
        frame = pl.DataFrame({"x": cells})
        try:
            readings = decide.decide(frame, decide.Hints(separator=","))
        except InputError as error:
            return str(error)
        frame = frame.with_columns(decide.conversions(readings))
        return frame.dtypes, frame.rows(), readings["x"].notes

    clean = [usual.format(at=at, year=1800 + at) for at in range(220)]
    columns = [[*clean, cell] for cell in [None, *odd]]
    with_short_cuts = [typed(cells) for cells in columns]
    monkeypatch.setattr(decide, "read_if_clean", lambda *_: None)
    monkeypatch.setattr(labels, "are_tidy_labels", lambda _: False)
    assert with_short_cuts == [typed(cells) for cells in columns]

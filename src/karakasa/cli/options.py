"""Options that several commands share, so that each is spelled and explained once."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

import click

from karakasa.cli.parsing import Decorator, choice, gathered, path, repeated, together
from karakasa.errors import InputError
from karakasa.files import PathLike, check_outputs
from karakasa.tables.source import DateOrder, DecimalMark, Stray, TableFile

# Above about this, epsilon promises next to nothing, and the commands say so.
WEAK_EPSILON = 10


def table_argument(metavar: str, help: str) -> Decorator:
    """A table and the options for reading it, which arrive together as `data`."""
    return gathered(
        "data",
        TableFile,
        click.argument("path", metavar=metavar, help=help),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option("--encoding", metavar="NAME", help="The text encoding, if it is ambiguous."),
        choice("--dates", *get_args(DateOrder), help="How to read dates like 03/04/2014."),
        choice("--decimal", *get_args(DecimalMark), help="How to read numbers like 1,234."),
        choice("--stray", *get_args(Stray), help="How to read words among numbers or dates."),
    )


def _by_column(pairs: Sequence[str]) -> dict[str, Path]:
    files = {}
    for pair in pairs:
        column, separator, file = pair.partition("=")
        if not separator:
            raise InputError(f"--hierarchy {pair} names no column.", "Write it as COLUMN=FILE.")
        files[column] = Path(file)
    return files


DATA = table_argument(
    "DATA", "A CSV, Excel, Parquet, JSON Lines or statistics file, or a folder of Parquet files."
)
JSON = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object on standard output."
)
OUTPUT = path("-o", "--output", required=True, help="The file to write.")
OPTIONAL_OUTPUT = path("-o", "--output", help="A file to write.")
REPORT = path("--report", metavar="FILE.html", help="Write an HTML report.")

_SCHEMA = "Each column's public range or values, in TOML."
SCHEMA = path("--schema", required=True, help=_SCHEMA)
OPTIONAL_SCHEMA = path("--schema", help=_SCHEMA)
COLUMNS = repeated("--columns", metavar="A,B", help="The columns to use.")
TARGET = click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
OPTIONAL_TARGET = click.option(
    "--target", metavar="COLUMN", help="The column that a model will predict."
)

QUASI = repeated("--quasi", metavar="A,B", help="Columns that someone could know.")
SENSITIVE = repeated("--sensitive", metavar="A,B", help="Columns that nobody should learn.")
KEEP = repeated("--keep", metavar="A,B", help="Columns to leave unchanged and unprotected.")
PERSON = click.option("--person", metavar="COLUMN", help="The column that says whose row it is.")
ROLES = together(
    OPTIONAL_TARGET,
    path("--plan", help="A plan from `inspect`. Options win over it."),
    QUASI,
    SENSITIVE,
    KEEP,
    PERSON,
)
COUNT_ROWS = click.option(
    "--count-rows", is_flag=True, help="Protect rows and not people, though a person repeats."
)
ONE_ROW_EACH = together(
    click.option(
        "--person", metavar="COLUMN", help="Keep one row, at random, for each person in COLUMN."
    ),
    COUNT_ROWS,
)

K = click.option("-k", type=int, help="The fewest people in a group.  [default: 5]")
HIERARCHY = repeated(
    "--hierarchy",
    read=_by_column,
    metavar="COLUMN=FILE",
    help="A column's hierarchy, in ARX's format. Repeat for each.",
)
RELEASE_SETTINGS = together(
    click.option("-l", type=int, help="Different sensitive values in every group.  [default: 2]"),
    choice(
        "--diversity",
        *("distinct", "entropy", "recursive"),
        help="How -l is counted.  [default: distinct]",
    ),
    click.option("-c", type=float, help="The c of recursive diversity."),
    click.option(
        "-t", type=float, help="How far a group's sensitive values may be from the table's."
    ),
    choice(
        "--method",
        *("cluster", "mdav", "oka", "generalize", "lattice"),
        help="The first three average; the last two label.  [default: cluster]",
    ),
    choice(
        "--effort",
        *("normal", "best"),
        help="`best` searches longer and loses less.  [default: normal]",
    ),
    HIERARCHY,
    click.option(
        "--max-suppression",
        type=float,
        help="The share of rows that may be left out.  [default: 0.05]",
    ),
)

MEMORY = click.option(
    "--memory",
    metavar="SIZE",
    help="Work in parts to stay within this, such as 2GB.  [default: half the machine's]",
)
CLUSTER = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler: tls://HOST:PORT, or one on loopback."
)


def check_table_output(
    table: Path | None, *others: Path | None, inputs: Iterable[PathLike | None]
) -> None:
    """`check_outputs`, and that `table`, if one is wanted, names a format that can be written."""
    from karakasa.tables.write import check_format

    check_outputs(table, *others, inputs=inputs)
    if table:
        check_format(table)

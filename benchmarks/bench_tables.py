"""Reading and typing a table, against Polars' own reader."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import report, timed
from karakasa.tables.identifiers import recognise
from karakasa.tables.read import read_table
from karakasa.tables.write import write_table

ROWS = 1_000_000
WORDS = pl.Series(["Private", "Self-employed", "Never-married", "Retired", "Local government"])


def census(rng):
    """Seven integers, six floats, six categories and a date."""
    return pl.DataFrame(
        {f"count{at}": rng.integers(0, 10 ** (at % 5 + 2), ROWS) for at in range(7)}
        | {f"size{at}": rng.normal(50, 10, ROWS).round(2) for at in range(6)}
        | {f"kind{at}": WORDS.gather(rng.integers(0, len(WORDS), ROWS)) for at in range(6)}
        | {"day": pl.Series(rng.integers(0, 20_000, ROWS)).cast(pl.Date)}
    )


def measurements(rng):
    """Twenty floats."""
    return pl.DataFrame({f"x{at}": rng.normal(0, 1, ROWS).round(5) for at in range(20)})


def export(rng):
    """As `census`, with a unique text id, a postcode and a timestamp in place of three numbers."""
    return census(rng).with_columns(
        count0="P" + pl.Series(rng.permutation(ROWS)).cast(pl.String).str.zfill(7),
        count1=pl.Series(rng.integers(1000, 4000, ROWS)).cast(pl.String).str.zfill(5),
        count2=pl.from_epoch(pl.Series(rng.integers(10**9, 2 * 10**9, ROWS))),
    )


def read_csv():
    for make in (census, measurements, export):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            make(np.random.default_rng(0)).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
            readers = [read_table, pl.read_csv, partial(pl.read_csv, try_parse_dates=True)]
            # Taking turns spreads any other load on the machine evenly over the three.
            rounds = [[timed(partial(read, path), 1)[0] for read in readers] for _ in range(7)]
        ours, plain, dated = np.min(rounds, axis=0)
        figures = (
            f"{ours:.2f} s; {ours / plain:.2f}x read_csv ({plain:.2f} s); "
            f"{ours / dated:.2f}x with try_parse_dates ({dated:.2f} s)"
        )
        report(f"1M x 20 CSV, {make.__name__}", figures, met=ours <= 2 * plain)


def recognise_identifiers():
    frame = export(np.random.default_rng(0))
    seconds, _ = timed(lambda: [recognise(column.name, column) for column in frame])
    report("identifiers in 1M x 20", f"{seconds:.2f} s")


def write_excel():
    frame = census(np.random.default_rng(0))[:50_000, [0, 1, 2, 7, 8, 9, 13, 14, 15, 16, 19]]
    with tempfile.TemporaryDirectory() as folder:
        ours, _ = timed(lambda: write_table(frame, Path(folder) / "ours.xlsx"))
        peer, _ = timed(lambda: frame.write_excel(Path(folder) / "peer.xlsx"), 1)
    figures = f"{ours:.2f} s; {peer / ours:.1f}x as fast as Polars' write_excel ({peer:.2f} s)"
    report("50,000 x 11 workbook", figures, met=peer >= 2 * ours)


CASES = [read_csv, write_excel, recognise_identifiers]
